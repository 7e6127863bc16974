#pragma once

#include "core/formats/torch/recorded/Recording.h"

namespace backstep::recorded {

/// After `x = x.detach().requires_grad_()`, PyTorch computes a gradient for a tensor that the step itself made. If the
/// step does nothing else with the input, the two are one to its user, so this makes the input take that gradient.
void differentiateInputsMadeLeaves(Recording& recording);

} // namespace backstep::recorded
