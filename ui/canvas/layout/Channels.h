#pragma once

#include <vector>

namespace backstep::canvas {

/// The wires that enter the gap between two columns at one height, and the heights at which they leave it.
struct Bend {
    int from = 0;
    std::vector<int> to;
};

/// Gives each bend an upright channel, counted from the left, with few crossings. Bends that pass
/// each other get different channels, unless the gap is hopelessly crowded.
std::vector<int> assignChannels(const std::vector<Bend>& bends);

} // namespace backstep::canvas
