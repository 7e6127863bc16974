#pragma once

#include "core/jit/Device.h"

namespace backstep {

std::shared_ptr<Device> createCpuDevice();
/// For `backstep devices`: the vector instructions in use.
std::string describeCpu();

} // namespace backstep
