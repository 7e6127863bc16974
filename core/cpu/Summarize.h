#pragma once

#include "core/tensor/Summary.h"
#include "core/tensor/Tensor.h"

namespace backstep::cpu {

/// Of a host tensor of floats. The result does not depend on its strides.
Summary summaryOf(const Tensor& tensor);

} // namespace backstep::cpu
