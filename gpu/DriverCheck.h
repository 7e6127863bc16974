#pragma once

#include "core/jit/Device.h"

namespace backstep::gpu {

/// Runs special values, reductions and products on the device and on its host, and fails with the first difference.
/// The verdict is kept in the cache under `driver`, which must name the adapter and its driver's version.
void requireSoundDriver(Device& device, const std::string& driver);

} // namespace backstep::gpu
