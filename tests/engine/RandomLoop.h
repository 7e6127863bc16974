#pragma once

#include <random>
#include <string>

namespace backstep::test {

/// Graph text with one loop of up to 22 trips, of the kind that runs many trips at once. It takes
/// x: f32[2,4], xs: f32[24,2,4], w: f32[4,4] and b: f32[4].
std::string randomLoop(std::mt19937& random);

} // namespace backstep::test
