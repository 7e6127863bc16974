#pragma once

#include "core/formats/torch/aten/Emitter.h"

namespace backstep::aten {

/// `sample`, drawn by `_standard_gamma`, with the gradient that it passes to its concentration.
Symbol reparameterisedGamma(const Emitter& emit, const Symbol& concentration, const Symbol& sample);

} // namespace backstep::aten
