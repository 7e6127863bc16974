#pragma once

#include <vector>

namespace backstep::canvas {

/// Quantisers and optimisers interleave the nodes of modules that do not depend on each other. This gives their indices
/// in an order that brings those of one module together, as far as the wires allow. Each node's feeders come before it,
/// there as here.
std::vector<int> gatherModules(const std::vector<int>& moduleOf, const std::vector<std::vector<int>>& feedersOf);

} // namespace backstep::canvas
