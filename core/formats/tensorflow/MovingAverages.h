#pragma once

#include "core/formats/tensorflow/Definitions.h"

namespace backstep::tensorflow {

/// In a stateless call, Keras's batch normalisation computes its next statistics and assigns them to nothing. These are
/// the sums `moving_mean * momentum + ...` that nothing reads.
std::vector<Assignment> movingAveragesOf(const Body& main);

} // namespace backstep::tensorflow
