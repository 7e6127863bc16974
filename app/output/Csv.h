#pragma once

#include <optional>
#include <string>

namespace backstep {

/// A spreadsheet would run a name such as "=cmd()", quoted or not, unless an apostrophe comes first.
std::string csvText(const std::string& text);
std::string csvNumber(const std::optional<double>& number);

} // namespace backstep
