#include "core/formats/arrays/Csv.h"

#include "core/base/Error.h"
#include "core/formats/arrays/Literal.h"

#include <csv.h>

namespace backstep {
namespace {

struct Row {
    int line = 0;
    /// Without the empty ones at the end.
    std::vector<std::string> cells;
};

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

/// Judged by the last line of data, since titles may hold any character.
char findSeparator(const std::vector<std::string_view>& lines)
{
    const auto last = std::find_if(lines.rbegin(), lines.rend(), [](std::string_view line) {
        return !isComment(line) && line.find_first_not_of(" \t\r\n,;|\"") != std::string_view::npos;
    });
    const std::string_view line = last == lines.rend() ? "" : trimmed(*last);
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
        while (!cells.empty() && cells.back().empty())
            cells.pop_back();
        if (!cells.empty())
            state.rows.push_back({state.row.line, std::move(cells)});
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

/// Accepts a decimal comma.
std::optional<TypedNumber> parseCell(std::string cell)
{
    std::ranges::replace(cell, ',', '.');
    return parseNumber(cell);
}

/// A number, or an attempt at one. A row with such a cell is data, and is never skipped.
bool looksLikeData(const std::string& cell)
{
    const std::initializer_list<std::string_view> gaps = {"NA", "N/A", "n/a", "#N/A", "null", "NULL", "None"};
    const std::size_t start = cell.find_first_not_of("+-.($");
    const bool startsWithDigit = start != std::string::npos && cell[start] >= '0' && cell[start] <= '9';
    const auto letters = std::ranges::count_if(cell, [](unsigned char each) { return std::isalpha(each) != 0; });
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

/// "1,234" is a thousand and more in English, and little more than one in German.
bool mayGroupThousands(std::string_view cell)
{
    cell.remove_prefix(cell.starts_with('-') || cell.starts_with('+') ? 1 : 0);
    const std::size_t mark = cell.find_first_not_of("0123456789");
    return mark >= 1 && mark <= 3 && cell[0] != '0' && cell.size() == mark + 4 &&
           cell.find_first_not_of("0123456789", mark + 1) == std::string_view::npos;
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
        skipLeadingColumns();
        if (m_header && m_header->cells.size() > m_data[0].cells.size())
            m_notices.push_back(fmt::format("column '{}' has no values, and is left out", m_header->cells.back()));
        const Dims sizes{std::ssize(m_data), countOf(m_data[0].cells) - m_firstColumn};
        const std::vector<TypedNumber> numbers = readNumbers();
        requireOneDecimalMark();
        return {tensorOfNumbers(numbers, sizes), std::move(m_notices)};
    }

private:
    bool isHeading(const Row& row) const
    {
        const bool isNumberedAfterIndex = m_data.size() > 1 && row.cells[0].empty() && !m_data[1].cells[0].empty();
        if (isNumberedAfterIndex && countsFromZero(row, 1))
            return true;
        // A title has words first, and another width than the table; it may well mention a number.
        const bool isTitle =
            !row.cells[0].empty() && !looksLikeData(row.cells[0]) && row.cells.size() != m_data.back().cells.size();
        return isTitle || std::ranges::none_of(row.cells, looksLikeData);
    }

    void skipHeading()
    {
        m_header = m_data.data();
        m_notices.push_back(fmt::format("line {} is taken for a heading", m_header->line));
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

    void skipLeadingColumns()
    {
        const auto isEmptyThere = [&](const Row& row) { return row.cells[m_firstColumn].empty(); };
        while (std::ranges::all_of(m_data, isEmptyThere))
            ++m_firstColumn;
        if (m_header && m_header->cells.size() == m_data[0].cells.size() && isEmptyThere(*m_header)) {
            m_notices.push_back(fmt::format("column {} has no name, and is taken for an index", m_firstColumn + 1));
            ++m_firstColumn;
        }
    }

    std::vector<TypedNumber> readNumbers() const
    {
        std::vector<TypedNumber> numbers;
        for (const auto& [line, cells] : m_data) {
            for (int column = m_firstColumn; column < countOf(cells); ++column) {
                const std::optional<TypedNumber> number = parseCell(cells[column]);
                if (cells[column].empty())
                    fail("line {}, column {} is empty; write nan if that is meant", line, column + 1);
                if (!number)
                    fail("line {}, column {}: '{}' is not a plain number", line, column + 1, cells[column]);
                numbers.push_back(*number);
            }
            if (cells.size() != m_data[0].cells.size())
                fail("line {} has {} columns, but line {} has {}", line, cells.size(), m_data[0].line,
                     m_data[0].cells.size());
        }
        return numbers;
    }

    /// A comma counts as a decimal mark only where some cell proves it one, and none has a point.
    void requireOneDecimalMark() const
    {
        std::string example;
        bool isProven = false;
        bool hasPoint = false;
        for (const auto& [line, cells] : m_data) {
            for (const std::string& cell : std::span(cells).subspan(m_firstColumn)) {
                hasPoint = hasPoint || cell.find('.') != std::string::npos;
                if (cell.find(',') == std::string::npos)
                    continue;
                isProven = isProven || !mayGroupThousands(cell);
                if (example.empty())
                    example = fmt::format("line {}: '{}'", line, cell);
            }
        }
        if (!example.empty() && (hasPoint || !isProven))
            fail("{} is ambiguous: save numbers with a decimal point, and no thousands separators", example);
    }

    std::vector<Row> m_rows;
    std::span<const Row> m_data;
    const Row* m_header = nullptr;
    int m_firstColumn = 0;
    std::vector<std::string> m_notices;
};

} // namespace

CsvTable parseCsv(std::string_view text, std::optional<std::int64_t> expectedCount)
{
    constexpr std::string_view byteOrderMark = "\xEF\xBB\xBF";
    if (text.starts_with(byteOrderMark))
        text.remove_prefix(byteOrderMark.size());
    if (text.find('\0') != std::string_view::npos)
        fail("this is not UTF-8 text; save it as CSV UTF-8");
    return TableReader(splitRows(text)).read(expectedCount);
}

} // namespace backstep
