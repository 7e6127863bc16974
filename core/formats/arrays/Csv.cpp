#include "core/formats/arrays/Csv.h"

#include "core/base/Ascii.h"
#include "core/base/Error.h"
#include "core/formats/arrays/Literal.h"

#include <csv.h>

#include <cmath>

namespace backstep {
namespace {

using Row = CsvTable::Row;

std::vector<std::string_view> splitLines(std::string_view text)
{
    std::vector<std::string_view> lines;
    while (!text.empty()) {
        std::size_t end = std::min(text.find_first_of("\r\n"), text.size() - 1);
        end += text.substr(end).starts_with("\r\n") ? 2 : 1;
        lines.push_back(std::exchange(text, text.substr(end)).substr(0, end));
    }
    return lines;
}

/// As NumPy writes them. A spreadsheet's errors, such as #N/A, are none.
bool isComment(std::string_view line)
{
    return line.starts_with("# ") || trimmed(line) == "#";
}

std::string withoutQuoted(std::string_view line)
{
    std::string rest;
    bool isQuoted = false;
    for (const char letter : line) {
        isQuoted = isQuoted != (letter == '"');
        if (!isQuoted)
            rest += letter;
    }
    return rest;
}

/// Judged by the last line of data, since titles may hold any character.
char findSeparator(const std::vector<std::string_view>& lines)
{
    const auto last = std::find_if(lines.rbegin(), lines.rend(), [](std::string_view line) {
        return !isComment(line) && line.find_first_not_of(" \t\r\n,;|\"") != std::string_view::npos;
    });
    const std::string line = last == lines.rend() ? "" : withoutQuoted(trimmed(*last));
    for (const char separator : {';', '|', '\t', ',', ' '}) {
        const bool isPadding = separator == '\t' && line.find(",\t") != std::string_view::npos;
        if (line.find(separator) != std::string_view::npos && !isPadding)
            return separator;
    }
    return ',';
}

std::vector<Row> splitRows(std::string_view text)
{
    struct State {
        char separator;
        Row row;
        std::vector<Row> rows;
    };
    const auto onCell = [](void* characters, std::size_t size, void* context) {
        State& state = *static_cast<State*>(context);
        const std::string_view cell = trimmed({static_cast<const char*>(characters), size});
        // Columns aligned with spaces have many between them.
        if (!cell.empty() || state.separator != ' ')
            state.row.cells.emplace_back(cell);
    };
    const auto onRow = [](int, void* context) {
        State& state = *static_cast<State*>(context);
        std::vector<std::string> cells = std::exchange(state.row.cells, {});
        const int width = countOf(cells);
        while (!cells.empty() && cells.back().empty())
            cells.pop_back();
        if (!cells.empty())
            state.rows.push_back({state.row.line, std::move(cells), width});
    };

    const std::vector<std::string_view> lines = splitLines(text);
    State state{findSeparator(lines)};
    csv_parser parser{};
    csv_init(&parser, 0);
    const std::unique_ptr<csv_parser, decltype(&csv_free)> cleanUp(&parser, csv_free);
    csv_set_delim(&parser, state.separator);
    for (const std::string_view line : lines) {
        ++state.row.line;
        if (!isComment(line) && csv_parse(&parser, line.data(), line.size(), onCell, onRow, &state) != line.size())
            fail("line {}: {}", state.row.line, csv_strerror(csv_error(&parser)));
    }
    // Strict only now, since a title may hold a stray quotation mark.
    csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
    if (csv_fini(&parser, onCell, onRow, &state) != 0)
        fail("a quotation mark is never closed");
    return std::move(state.rows);
}

/// Accepts a decimal comma, and the minus sign of typesetters and of some locales.
std::optional<TypedNumber> parseCell(std::string cell)
{
    constexpr std::string_view minusSign = "\u2212";
    if (const std::size_t found = cell.find(minusSign); found != std::string::npos)
        cell.replace(found, minusSign.size(), "-");
    std::ranges::replace(cell, ',', '.');
    return parseNumber(cell);
}

/// A number, or an attempt at one. A row with such a cell is data, and is never skipped.
bool looksLikeData(const std::string& cell)
{
    const std::initializer_list<std::string_view> gaps = {"NA", "N/A", "n/a", "#N/A", "null", "NULL", "None"};
    const std::size_t start = cell.find_first_not_of("+-.($");
    const bool startsWithDigit = start != std::string::npos && cell[start] >= '0' && cell[start] <= '9';
    const auto letters = std::ranges::count_if(cell, isAsciiLetter);
    return parseCell(cell) || (startsWithDigit && letters < 3) || std::ranges::find(gaps, cell) != gaps.end();
}

/// 0, 1, 2... from column `first` on, which is the header that pandas writes for unnamed columns.
bool countsFromZero(const Row& row, int first)
{
    for (int column = first; column < countOf(row.cells); ++column) {
        if (row.cells[column] != std::to_string(column - first))
            return false;
    }
    return true;
}

/// As "[m]", "(s)" or "-" under the names of the columns.
bool holdsUnits(const Row& row)
{
    return std::ranges::any_of(row.cells, [](const std::string& cell) { return cell.find_first_of("[(-") == 0; });
}

/// "1,234" is a thousand and more in English, and little more than one in German.
bool mayGroupThousands(std::string_view cell)
{
    cell.remove_prefix(std::min(cell.find_first_not_of("+-\u2212"), cell.size()));
    const std::size_t mark = cell.find_first_not_of("0123456789");
    return mark >= 1 && mark <= 3 && cell[0] != '0' && cell.size() == mark + 4 &&
           cell.find_first_not_of("0123456789", mark + 1) == std::string_view::npos;
}

/// A comma in a `chosen` column is a decimal mark only where some number of the table proves it one, and none has a
/// point.
void requireOneDecimalMark(const CsvTable& table, const CsvTable::Columns& chosen)
{
    const auto find = [&](const CsvTable::Columns& columns, bool (*test)(const std::string&)) {
        for (const Row& row : table.rows) {
            for (const CsvTable::Column& column : columns) {
                if (column.position < countOf(row.cells) && test(row.cells[column.position]))
                    return fmt::format("line {}: '{}'", row.line, row.cells[column.position]);
            }
        }
        return std::string();
    };
    const auto hasComma = [](const std::string& cell) { return cell.find(',') != std::string::npos; };
    const auto hasPoint = [](const std::string& cell) {
        return cell.find('.') != std::string::npos && parseCell(cell);
    };
    const auto proves = [](const std::string& cell) {
        return cell.find(',') != std::string::npos && parseCell(cell) && !mayGroupThousands(cell);
    };
    const std::string example = find(chosen, hasComma);
    if (!example.empty() && (find(table.columns, proves).empty() || !find(table.columns, hasPoint).empty()))
        fail("{} is ambiguous: save numbers with a decimal point, and no thousands separators", example);
    // Beside decimal commas, a point groups thousands.
    const std::string pointed = find(chosen, hasPoint);
    if (!pointed.empty() && !find(table.columns, proves).empty())
        fail("{} is ambiguous, as other numbers have a decimal comma: save it without thousands separators", pointed);
}

class TableReader {
public:
    explicit TableReader(std::vector<Row> rows) : m_rows(std::move(rows)), m_data(m_rows) {}

    CsvTable read(std::optional<std::int64_t> expectedCount)
    {
        while (!m_data.empty() && isHeading(m_data[0]))
            skipHeading();
        if (m_data.empty())
            fail("it holds no numbers");
        if (!m_header && hasNumberedHeader(expectedCount))
            skipHeading();
        // What is narrower than the data is a title, and names nothing.
        if (m_header && m_header->cells.size() < m_data[0].cells.size())
            m_header = nullptr;
        CsvTable::Columns columns = filledColumns();
        skipIndex(columns);
        requireEvenRows(columns.back().position + 1);
        m_rows.erase(m_rows.begin(), m_rows.end() - std::ssize(m_data));
        return {std::move(m_rows), std::move(columns), std::move(m_notices)};
    }

private:
    bool isHeading(const Row& row) const
    {
        const bool isNumberedAfterIndex = m_data.size() > 1 && row.cells[0].empty() && !m_data[1].cells[0].empty();
        if (isNumberedAfterIndex && countsFromZero(row, 1))
            return true;
        const Row& last = m_data.back();
        const bool followsHeader = m_header && countOf(m_header->cells) == last.width && row.width == last.width;
        // A title has words first, and another width than the table; it may well mention a number.
        const bool isTitle =
            !row.cells[0].empty() && !looksLikeData(row.cells[0]) && row.cells.size() != last.cells.size();
        return (isTitle && !followsHeader) || std::ranges::none_of(row.cells, looksLikeData);
    }

    void skipHeading()
    {
        const Row& row = m_data.front();
        if (!m_header || m_header->cells.size() < row.cells.size() || !holdsUnits(row))
            m_header = &row;
        m_notices.push_back(fmt::format("line {} is taken for a heading", row.line));
        m_data = m_data.subspan(1);
    }

    bool hasNumberedHeader(std::optional<std::int64_t> expectedCount) const
    {
        if (m_data.size() < 2 || !countsFromZero(m_data[0], 0))
            return false;
        const std::int64_t width = std::ssize(m_data[0].cells);
        if (expectedCount)
            return *expectedCount == width * (std::ssize(m_data) - 1);
        const auto hasFraction = [](const std::string& cell) { return cell.find_first_of(".,") != std::string::npos; };
        if (std::ranges::all_of(m_data[1].cells, hasFraction))
            fail("line {} may be column numbers or data: delete it, or write its 0 as 0.0", m_data[0].line);
        return false;
    }

    const Row& firstRow() const { return m_header ? *m_header : m_data[0]; }

    CsvTable::Columns filledColumns()
    {
        std::vector<bool> isFilled(firstRow().cells.size());
        for (const Row& row : m_data) {
            for (std::size_t position = 0; position < std::min(row.cells.size(), isFilled.size()); ++position)
                isFilled[position] = isFilled[position] || !row.cells[position].empty();
        }
        CsvTable::Columns columns;
        for (int position = 0; position < countOf(isFilled); ++position) {
            const CsvTable::Column column{position, m_header ? m_header->cells[position] : ""};
            if (isFilled[position])
                columns.push_back(column);
            else if (!column.name.empty())
                m_notices.push_back(fmt::format("column {} has no values, and is left out", column.describe()));
        }
        return columns;
    }

    void skipIndex(CsvTable::Columns& columns)
    {
        if (columns.size() < 2 || !columns.front().name.empty() || columns.back().name.empty())
            return;
        m_notices.push_back(fmt::format("{} has no name, and is taken for an index", columns.front().describe()));
        columns.erase(columns.begin());
    }

    /// With a cell too many or too few, the others may stand under the wrong names.
    void requireEvenRows(int filledWidth) const
    {
        const Row& model = m_data[0].cells.size() == firstRow().cells.size() ? m_data[0] : firstRow();
        for (const Row& row : m_data) {
            if (row.width < filledWidth || row.cells.size() > model.cells.size())
                fail("line {} has {} columns, but line {} has {}", row.line, row.cells.size(), model.line,
                     model.cells.size());
        }
    }

    std::vector<Row> m_rows;
    std::span<const Row> m_data;
    const Row* m_header = nullptr;
    std::vector<std::string> m_notices;
};

} // namespace

std::string CsvTable::Column::describe() const
{
    return name.empty() ? fmt::format("column {}", position + 1) : fmt::format("'{}'", name);
}

Tensor CsvTable::numbers(const Columns& chosen) const
{
    std::vector<TypedNumber> found;
    for (const auto& [line, cells, width] : rows) {
        for (const auto& [position, name] : chosen) {
            if (position >= countOf(cells) || cells[position].empty())
                fail("line {}, column {} is empty; write nan if that is meant", line, position + 1);
            const std::optional<TypedNumber> number = parseCell(cells[position]);
            if (!number)
                fail("line {}, column {}: '{}' is not a plain number", line, position + 1, cells[position]);
            found.push_back(*number);
        }
    }
    requireOneDecimalMark(*this, chosen);
    return tensorOfNumbers(found, {std::ssize(rows), std::ssize(chosen)});
}

CsvTable parseCsv(std::string_view text, std::optional<std::int64_t> expectedCount)
{
    constexpr std::string_view byteOrderMark = "\xEF\xBB\xBF";
    if (text.starts_with(byteOrderMark))
        text.remove_prefix(byteOrderMark.size());
    if (text.find('\0') != std::string_view::npos)
        fail("this is not UTF-8 text; save it as CSV UTF-8");
    return TableReader(splitRows(text)).read(expectedCount);
}

std::string csvText(const std::string& text, bool isAlwaysQuoted)
{
    const std::size_t sign = text.find_first_of("=+-@\t\r");
    const bool isFormula = sign != std::string::npos && sign == text.find_first_not_of(' ');
    std::string cell = isFormula ? "'" : "";
    for (const char letter : text)
        cell.append(letter == '"' ? 2 : 1, letter);
    return !isAlwaysQuoted && cell.find_first_of(",;\"\t\r\n") == std::string::npos ? cell : '"' + cell + '"';
}

std::string csvNumber(const std::optional<double>& number)
{
    if (!number)
        return {};
    return std::isnan(*number) ? "nan" : fmt::format("{:.9g}", *number);
}

} // namespace backstep
