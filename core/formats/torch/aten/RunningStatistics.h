#pragma once

#include "core/formats/torch/aten/Aten.h"

namespace backstep::aten {

/// What a call leaves in one of its arguments. Keyword arguments count on from the positional ones.
struct ArgumentWrite {
    int position = 0;
    Symbol content;
};

/// In training, `batch_norm` and its kin write to their running statistics. Appends the node that computes them, for a
/// call that `call` has accepted. Empty for every other call.
std::vector<ArgumentWrite> nextRunningStatistics(const Builder& builder, const Invocation& invocation);

} // namespace backstep::aten
