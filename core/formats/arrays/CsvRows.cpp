#include "core/formats/arrays/CsvRows.h"

#include "core/base/Error.h"

#include <csv.h>

#include <limits>
#include <map>

namespace backstep {
namespace {

/// The line comes with its line break. Python's csv module ends lines with "\r\r\n" on Windows, unless it is told not
/// to.
std::string_view takeLine(std::string_view& text)
{
    std::size_t end = std::min(text.find_first_of("\r\n"), text.size() - 1);
    end += text.substr(end).starts_with("\r\r\n") ? 3 : text.substr(end).starts_with("\r\n") ? 2 : 1;
    return std::exchange(text, text.substr(end)).substr(0, end);
}

/// NumPy begins a comment with "# ". A spreadsheet's error, such as #N/A, is no comment.
bool isComment(std::string_view line)
{
    return line.starts_with("# ") || trimmed(line) == "#";
}

/// R quotes a row's name although it is a number, and leaves the other numbers bare.
bool quotesOnlyText(std::string_view line)
{
    bool isQuoted = false;
    return line.starts_with('"') && std::ranges::any_of(line, [&](char letter) {
               isQuoted = isQuoted != (letter == '"');
               return !isQuoted && letter >= '0' && letter <= '9';
           });
}

class RowSplitter {
public:
    explicit RowSplitter(char separator) : m_rows{separator}
    {
        csv_init(&m_parser, 0);
        csv_set_delim(&m_parser, separator);
    }
    RowSplitter(const RowSplitter&) = delete;
    RowSplitter& operator=(const RowSplitter&) = delete;
    ~RowSplitter() { csv_free(&m_parser); }

    void read(std::string_view text, int mostLines = std::numeric_limits<int>::max())
    {
        for (int number = 1; !text.empty() && number < mostLines; ++number)
            readLine(takeLine(text), number);
    }

    /// False if a quotation mark is still open.
    bool finish()
    {
        // Strict only now, since a title may hold a stray quotation mark.
        csv_set_opts(&m_parser, CSV_STRICT | CSV_STRICT_FINI);
        return csv_fini(&m_parser, onCell, onRow, this) == 0;
    }

    CsvRows& rows() { return m_rows; }
    int lineOfOpenRow() const { return m_row.line; }

private:
    void readLine(std::string_view line, int number)
    {
        // Within quotation marks, a line is part of a cell however it looks.
        if (!m_isInRow) {
            if (isComment(line))
                return m_rows.comments.push_back({number, {std::string(line)}});
            if (line.find_first_not_of(" \r\n") == std::string_view::npos)
                return m_rows.empty.push_back({number});
            m_row = {.line = number, .startsWithText = quotesOnlyText(line)};
            m_isInRow = true;
        }
        if (csv_parse(&m_parser, line.data(), line.size(), onCell, onRow, this) != line.size())
            fail("line {}: {}", number, csv_strerror(csv_error(&m_parser)));
        // The parser passes over a line of tabs that separate nothing.
        if (m_isInRow && m_row.line == number && trimmed(line).empty() && m_row.cells.empty())
            onRow(0, this);
    }

    static void onCell(void* characters, std::size_t size, void* context)
    {
        RowSplitter& self = *static_cast<RowSplitter*>(context);
        const std::string_view cell = trimmed({static_cast<const char*>(characters), size});
        // Columns aligned with spaces have many between them.
        if (!cell.empty() || self.m_rows.separator != ' ')
            self.m_row.cells.emplace_back(cell);
    }

    static void onRow(int /*terminator*/, void* context)
    {
        RowSplitter& self = *static_cast<RowSplitter*>(context);
        CsvTable::Row row = std::exchange(self.m_row, {});
        self.m_isInRow = false;
        row.width = countOf(row.cells);
        while (!row.cells.empty() && row.cells.back().empty())
            row.cells.pop_back();
        (row.cells.empty() ? self.m_rows.empty : self.m_rows.filled).push_back(std::move(row));
    }

    csv_parser m_parser{};
    CsvRows m_rows;
    CsvTable::Row m_row;
    bool m_isInRow = false;
};

/// How much the first rows look like a table under one separator. Titles and text may hold any character, so what
/// counts is the rows of numbers that agree in their width.
struct TableLikeness {
    int rows = 0;
    /// Spaces also pad cells, and stand between words.
    bool isNoSpace = false;
    bool hasHeader = false;
    std::int64_t numbers = 0;

    auto operator<=>(const TableLikeness&) const = default;
};

TableLikeness likenessUnder(char separator, std::string_view text)
{
    constexpr int linesToJudge = 200;
    RowSplitter splitter(separator);
    splitter.read(text, linesToJudge);
    splitter.finish();
    const auto isNumber = [](const std::string& cell) { return !cell.ends_with(',') && parseCell(cell); };
    std::map<int, TableLikeness> byWidth;
    int rowsWithNumbers = 0;
    int widthAbove = 0;
    for (const CsvTable::Row& row : splitter.rows().filled) {
        const std::int64_t numbers = std::ranges::count_if(row.cells, isNumber);
        rowsWithNumbers += numbers > 0 ? 1 : 0;
        if (numbers > 0 && row.width > 1) {
            const TableLikeness first{.isNoSpace = separator != ' ', .hasHeader = widthAbove == row.width};
            TableLikeness& likeness = byWidth.try_emplace(row.width, first).first->second;
            ++likeness.rows;
            likeness.numbers += numbers;
        }
        widthAbove = row.width;
    }
    TableLikeness best;
    for (const auto& [width, likeness] : byWidth)
        best = std::max(best, likeness);
    return 2 * best.rows >= rowsWithNumbers ? best : TableLikeness();
}

char findSeparator(std::string_view text)
{
    std::pair<TableLikeness, char> best{{}, ','};
    for (const char separator : {';', '|', '\t', ',', ' '}) {
        if (text.find(separator) == std::string_view::npos)
            continue;
        if (const TableLikeness likeness = likenessUnder(separator, text); likeness > best.first)
            best = {likeness, separator};
    }
    return best.second;
}

} // namespace

CsvRows splitRows(std::string_view text)
{
    RowSplitter splitter(findSeparator(text));
    splitter.read(text);
    if (!splitter.finish())
        fail("line {}: a quotation mark is never closed", splitter.lineOfOpenRow());
    return std::move(splitter.rows());
}

std::optional<TypedNumber> parseCell(std::string cell)
{
    constexpr std::string_view minusSign = "\u2212";
    if (const std::size_t found = cell.find(minusSign); found != std::string::npos)
        cell.replace(found, minusSign.size(), "-");
    std::ranges::replace(cell, ',', '.');
    return parseNumber(cell);
}

} // namespace backstep
