#pragma once

#include <random>
#include <string>

namespace backstep::test {

/// Graph text with nested, data-dependent loops, branches, custom gradients, lists, slice writes and random operators,
/// over vectors of `width` elements.
std::string randomProgram(std::mt19937& random, int width);

} // namespace backstep::test
