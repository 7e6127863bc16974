#include "core/formats/arrays/CsvLayout.h"

#include "core/base/Ascii.h"
#include "core/base/Error.h"

#include <set>

namespace backstep {
namespace {

using Row = CsvTable::Row;

/// A number, or an attempt at one. A row with such a cell is data, and is never skipped.
bool looksLikeData(const std::string& cell)
{
    static const std::set<std::string_view> gaps{"NA",   "N/A", "n/a",   "#N/A",    "<NA>",    "null",  "NULL",
                                                 "None", "?",   "#NUM!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?"};
    const std::size_t start = cell.find_first_not_of("+-.($");
    const bool startsWithDigit = start != std::string::npos && cell[start] >= '0' && cell[start] <= '9';
    const auto letters = std::ranges::count_if(cell, isAsciiLetter);
    return !cell.starts_with("...") && (parseCell(cell) || (startsWithDigit && letters < 3) || gaps.contains(cell));
}

bool isDigits(std::string_view cell)
{
    return !cell.empty() && cell.find_first_not_of("0123456789") == std::string_view::npos;
}

bool hasFraction(const std::string& cell)
{
    return cell.find_first_of(".,eE") != std::string::npos && parseCell(cell) && !isAsciiLetter(cell[0]);
}

const std::string& cellAt(const Row& row, std::size_t position)
{
    static const std::string nothing;
    return position < row.cells.size() ? row.cells[position] : nothing;
}

/// Whether the cells that are numbers read `first`, `first + 1`... From 0, that is how pandas heads unnamed columns.
bool countsFrom(const Row& row, std::int64_t first)
{
    return std::ranges::all_of(
        row.cells, [&](const std::string& cell) { return !looksLikeData(cell) || cell == std::to_string(first++); });
}

/// As "[m]", "(s)" or "-" under the names of the columns.
bool holdsUnits(const Row& row)
{
    return std::ranges::any_of(row.cells, [](const std::string& cell) { return cell.find_first_of("[(-") == 0; });
}

/// What pandas and R's readr call a column that had no name when they read it.
bool isNameless(const CsvTable::Column& column)
{
    return column.name.empty() || column.name.starts_with("Unnamed: ") || column.name.starts_with("...");
}

class TableReader {
public:
    TableReader(CsvRows rows, std::optional<std::int64_t> expectedCount)
        : m_rows(std::move(rows)), m_data(m_rows.filled), m_expectedCount(expectedCount)
    {
    }

    CsvTable read()
    {
        while (!m_data.empty() && isHeading(m_data[0]))
            skipHeading();
        if (m_data.empty())
            fail("it holds no numbers");
        if ((!m_header || m_header->cells.size() < m_data[0].cells.size()) && hasNumberedHeader())
            skipHeading();
        settleNarrowHeader();
        CsvTable::Columns columns = columnsInUse();
        skipIndex(columns);
        requireEvenRows();
        accountForEmptyRows();
        requireTrueComments();
        m_rows.filled.erase(m_rows.filled.begin(), m_rows.filled.end() - std::ssize(m_data));
        return {std::move(m_rows.filled), std::move(columns), std::move(m_notices)};
    }

private:
    /// Whether one of its cells that `is` such stands above a number.
    template <typename Test>
    bool hasAboveNumber(const Row& row, Test is) const
    {
        const Row& below = m_data[std::min<std::size_t>(1, m_data.size() - 1)];
        for (std::size_t position = 0; position < below.cells.size(); ++position) {
            if (is(position, cellAt(row, position)) && parseCell(below.cells[position]))
                return true;
        }
        return false;
    }

    bool isHeading(const Row& row) const
    {
        const Row& last = m_data.back();
        const bool followsHeader = m_header && countOf(m_header->cells) == last.width && row.width == last.width;
        if (std::ranges::none_of(row.cells, looksLikeData)) {
            const auto isGap = [&](std::size_t position, const std::string& cell) {
                return cell.empty() && !cellAt(*m_header, position).empty();
            };
            // Under an index with a name, pandas writes that name in a row of its own.
            const bool namesIndex = m_header && m_header->cells[0].empty() && row.cells.size() == 1;
            return !followsHeader || holdsUnits(row) || namesIndex || !hasAboveNumber(row, isGap);
        }
        if (followsHeader)
            return false;
        // As "0,1,label", or ",0,1" after an index.
        const auto isName = [](std::size_t, const std::string& cell) { return !cell.empty() && !looksLikeData(cell); };
        const bool isAfterIndex = m_data.size() > 1 && row.cells[0].empty() && !m_data[1].cells[0].empty();
        if (countsFrom(row, 0) && std::ranges::count(row.cells, "0") == 1 &&
            (isAfterIndex || hasAboveNumber(row, isName)))
            return true;
        // A title has words first, and another width than the table; it may well mention a number.
        return !row.cells[0].empty() && !looksLikeData(row.cells[0]) && row.cells.size() != last.cells.size();
    }

    void skipHeading()
    {
        const Row& row = m_data.front();
        const bool isUnderHeader = m_header && m_header->cells.size() >= row.cells.size();
        const bool belongsToHeader =
            isUnderHeader && (holdsUnits(row) || (m_header->cells[0].empty() && row.cells.size() == 1));
        if (!belongsToHeader)
            m_header = &row;
        m_notices.push_back(fmt::format("line {} is taken for a heading", row.line));
        m_data = m_data.subspan(1);
    }

    bool isExpected(std::int64_t rows, std::int64_t columns) const { return m_expectedCount == rows * columns; }

    /// A first row of 0, 1, 2... is the header of pandas, or data. The input's size decides, or else the rows below.
    bool hasNumberedHeader()
    {
        const Row& row = m_data[0];
        const std::int64_t width = std::ssize(row.cells);
        if (m_data.size() < 2 || !std::ranges::all_of(row.cells, isDigits) || !countsFrom(row, 0) ||
            isExpected(std::ssize(m_data), width))
            return false;
        if (isExpected(std::ssize(m_data) - 1, width))
            return true;
        // Whatever writes 3.0 in a column would have written 0.0 at its top.
        bool hasFloatColumn = false;
        bool hasAnyFraction = false;
        for (std::size_t position = 0; position < row.cells.size(); ++position) {
            const auto count =
                std::ranges::count_if(m_data, [&](const Row& each) { return hasFraction(cellAt(each, position)); });
            hasFloatColumn = hasFloatColumn || count == std::ssize(m_data) - 1;
            hasAnyFraction = hasAnyFraction || count > 0;
        }
        if ((width > 2 ? hasAnyFraction : width == 2 && hasFloatColumn) && !stepsFromFirstRow())
            return true;
        const bool countsOn = countsFrom(m_data[1], width);
        if (hasFloatColumn || (!countsOn && (width > 2 || !firstRowFitsColumns())))
            fail("line {} may be column numbers or data: delete it, or write its 0 as 0.0", row.line);
        if (!countsOn)
            m_notices.push_back(
                fmt::format("line {} is taken for data; delete it if it numbers the columns", row.line));
        return false;
    }

    /// Whether the first column counts the rows, or each number of the first row comes again below it, as labels do.
    bool firstRowFitsColumns() const
    {
        for (std::size_t position = 0; position < m_data[0].cells.size(); ++position) {
            const auto isSame = [&](const Row& row) { return cellAt(row, position) == m_data[0].cells[position]; };
            if (std::ranges::none_of(m_data.subspan(1), isSame))
                return m_data.size() > 2 && countsRows(0);
        }
        return true;
    }

    /// As a column of times does: 0, 0.25, 0.5.
    bool stepsFromFirstRow() const
    {
        const auto startOfRow = [&](std::size_t index) {
            const std::optional<TypedNumber> number = parseCell(m_data[index].cells[0]);
            return number && std::holds_alternative<double>(*number) ? std::get<double>(*number) : 0;
        };
        return m_data.size() > 2 && startOfRow(1) != 0 && startOfRow(2) == 2 * startOfRow(1);
    }

    /// Whether a column's cells are 0, 1, 2... or 1, 2, 3...
    bool countsRows(std::size_t position) const
    {
        std::int64_t next = cellAt(m_data[0], position) == "0" ? 0 : 1;
        return m_data.size() > 1 && std::ranges::all_of(m_data, [&](const Row& row) {
                   return cellAt(row, position) == std::to_string(next++);
               });
    }

    /// What is narrower than the data is a title, and names nothing; but R's write.table has no cell above row names.
    void settleNarrowHeader()
    {
        if (!m_header || m_header->cells.size() >= m_data[0].cells.size())
            return;
        const Row& heading = *std::exchange(m_header, nullptr);
        const int width = m_data[0].width;
        if (heading.width + 1 != width || heading.line + 1 != m_data[0].line || isExpected(std::ssize(m_data), width))
            return;
        const auto isAll = [&](auto test) { return std::ranges::all_of(m_data, test); };
        std::set<std::string_view> seen;
        const bool areDistinct = isAll([&](const Row& row) { return seen.insert(row.cells[0]).second; });
        if (isAll([](const Row& row) { return row.startsWithText || !looksLikeData(row.cells[0]); }) ||
            (width > 2 && countsRows(0))) {
            m_namedHeader = heading;
            m_namedHeader.cells.emplace(m_namedHeader.cells.begin());
            ++m_namedHeader.width;
            m_header = &m_namedHeader;
        } else if (width > 2 && areDistinct && isAll([](const Row& row) { return isDigits(row.cells[0]); })) {
            fail("line {} may be a title, or a header with nothing above the names of the rows: leave an empty line "
                 "under a title, or begin a header with a separator",
                 heading.line);
        } else if (width == 2 && m_rows.separator == ',' &&
                   isAll([](const Row& row) { return isDigits(cellAt(row, 1)); }) &&
                   isAll([](const Row& row) { return !hasFraction(row.cells[0]); })) {
            fail("line {} may be two columns under a title, or one with a decimal comma: leave an empty line under a "
                 "title, or save numbers with a decimal point",
                 m_data[0].line);
        }
    }

    const Row& firstRow() const { return m_header ? *m_header : m_data[0]; }

    /// A column with a name and no values stays, since its values are missing.
    CsvTable::Columns columnsInUse()
    {
        std::vector<bool> isFilled(firstRow().cells.size());
        for (const Row& row : m_data) {
            for (std::size_t position = 0; position < std::min(row.cells.size(), isFilled.size()); ++position)
                isFilled[position] = isFilled[position] || !row.cells[position].empty();
        }
        CsvTable::Columns columns;
        for (int position = 0; position < countOf(isFilled); ++position) {
            CsvTable::Column column{position, m_header ? m_header->cells[position] : ""};
            // These are the names that reset_index gives.
            column.isIndex = (column.name == "index" || column.name == "level_0") && countsRows(position);
            m_filledWidth = isFilled[position] ? position + 1 : m_filledWidth;
            if (isFilled[position] || !isNameless(column))
                columns.push_back(column);
        }
        if (columns.empty())
            fail("it holds no numbers under its header");
        return columns;
    }

    void skipIndex(CsvTable::Columns& columns)
    {
        const auto firstNamed = std::ranges::find_if_not(columns, isNameless);
        if (firstNamed == columns.end())
            return;
        for (const CsvTable::Column& column : std::span(columns.begin(), firstNamed))
            m_notices.push_back(fmt::format("column {} has no name, and is taken for an index", column.position + 1));
        columns.erase(columns.begin(), firstNamed);
    }

    /// With a cell too many or too few, the others may stand under the wrong names.
    void requireEvenRows() const
    {
        const Row& model = m_data[0].cells.size() == firstRow().cells.size() ? m_data[0] : firstRow();
        for (const Row& row : m_data) {
            if (row.width < m_filledWidth || row.cells.size() > model.cells.size())
                fail("line {} has {} columns, but line {} has {}", row.line, row.cells.size(), model.line,
                     model.cells.size());
        }
    }

    /// In a table of one column, an empty row is how a missing value looks.
    void accountForEmptyRows()
    {
        constexpr int mostNamed = 10;
        const bool isOneColumn = firstRow().width == 1;
        int skipped = 0;
        for (const Row& row : m_rows.empty) {
            const bool isAmongData = row.line > firstRow().line && (row.width == 1 || row.line < m_data.back().line);
            if (isOneColumn && isAmongData && row.width <= 1)
                fail("line {} is empty, which in a table of one column is a missing value; write nan if that is meant, "
                     "or delete the line",
                     row.line);
            if (row.width > 0 && ++skipped <= mostNamed)
                m_notices.push_back(fmt::format("line {} holds nothing but separators, and is skipped", row.line));
        }
        if (skipped > mostNamed)
            m_notices.push_back(
                fmt::format("{} more lines of nothing but separators are skipped", skipped - mostNamed));
    }

    /// Where the first column is text, a cell of it may begin as a comment does.
    void requireTrueComments() const
    {
        if (looksLikeData(m_data[0].cells[0]))
            return;
        for (const Row& comment : m_rows.comments) {
            const auto width = std::ranges::count(comment.cells[0], m_rows.separator) + 1;
            if (comment.line > firstRow().line && width == m_data[0].width)
                fail("line {} may be a comment or a row: delete it, or put its first cell in quotes", comment.line);
        }
    }

    CsvRows m_rows;
    std::span<const Row> m_data;
    std::optional<std::int64_t> m_expectedCount;
    const Row* m_header = nullptr;
    /// The header with a cell for the row names, if it had none.
    Row m_namedHeader;
    int m_filledWidth = 0;
    std::vector<std::string> m_notices;
};

} // namespace

CsvTable layOutTable(CsvRows rows, std::optional<std::int64_t> expectedCount)
{
    return TableReader(std::move(rows), expectedCount).read();
}

} // namespace backstep
