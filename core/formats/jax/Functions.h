#pragma once

#include "core/formats/jax/Source.h"

namespace backstep::jax {

/// The parts of a `function`, less its broadcasts.
std::vector<const Equation*> partsThatCompute(const Equation& function);

/// The one node that does what a function of JAX's does, such as `softmax`. Null if the equation is no such function.
Value* asOneNode(const Source& jax);

} // namespace backstep::jax
