#include "app/output/Csv.h"

#include <fmt/core.h>

#include <cmath>

namespace backstep {

std::string csvText(const std::string& text)
{
    const bool isFormula = text.find_first_of("=+-@\t\r") == text.find_first_not_of(' ');
    std::string cell = isFormula ? "'" : "";
    for (const char letter : text)
        cell.append(letter == '"' ? 2 : 1, letter);
    return cell.find_first_of(",;\"\t\r\n") == std::string::npos ? cell : '"' + cell + '"';
}

std::string csvNumber(const std::optional<double>& number)
{
    if (!number)
        return {};
    return std::isnan(*number) ? "nan" : fmt::format("{:.9g}", *number);
}

} // namespace backstep
