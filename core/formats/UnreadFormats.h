#pragma once

#include <string_view>

namespace backstep {

/// For the first bytes of a model in a format that we know and do not read: what it is, and what to open instead.
/// Empty for any other file.
std::string_view reasonNotToRead(std::string_view head);

} // namespace backstep
