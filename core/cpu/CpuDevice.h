#pragma once

#include "core/jit/Device.h"

namespace backstep {

/// By default with a thread for each processor that the program may use. No result depends on how many.
std::shared_ptr<Device> createCpuDevice(int threads = 0);
/// For `backstep devices`: the vector instructions in use.
std::string describeCpu();

} // namespace backstep
