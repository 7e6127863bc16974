#pragma once

#include "core/jit/Device.h"

#include <QString>

namespace backstep::test {

/// "cpu" or "vulkan", opened once and shared by all tests of a process. Vulkan runs under the validation
/// layers, with synchronization validation, and any message fails the test under way. Each of its
/// shaders also goes through `compileForRadv`.
std::shared_ptr<Device> device(const QString& name);

/// For a `_data` function: the QString column "device", and a row for each.
void addDeviceRows();

} // namespace backstep::test
