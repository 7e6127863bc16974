#pragma once

#include <fnmatch.h>

#include <string>

namespace backstep {

/// A name matches itself, even one with brackets or a backslash.
inline bool matchesGlob(const std::string& name, const std::string& glob)
{
    return name == glob || fnmatch(glob.c_str(), name.c_str(), 0) == 0;
}

} // namespace backstep
