#include "core/formats/arrays/Csv.h"

#include "core/base/Error.h"
#include "core/formats/arrays/CsvLayout.h"

#include <cmath>

namespace backstep {
namespace {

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
        for (const CsvTable::Row& row : table.rows) {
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

} // namespace

std::string CsvTable::Column::describe() const
{
    return name.empty() ? fmt::format("column {}", position + 1) : fmt::format("'{}'", name);
}

Tensor CsvTable::numbers(const Columns& chosen) const
{
    std::vector<TypedNumber> found;
    for (const auto& [line, cells, width, startsWithText] : rows) {
        for (const auto& [position, name, isIndex] : chosen) {
            if (position >= countOf(cells) || cells[position].empty())
                fail("line {}, column {} is empty; write nan if that is meant", line, position + 1);
            const std::optional<TypedNumber> number = parseCell(cells[position]);
            if (!number && (cells[position] == "NA" || cells[position] == "<NA>"))
                fail("line {}, column {}: '{}' is a missing value; write nan if that is meant", line, position + 1,
                     cells[position]);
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
    return layOutTable(splitRows(text), expectedCount);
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
