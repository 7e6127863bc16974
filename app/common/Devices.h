#pragma once

#include "core/jit/Device.h"

namespace backstep {

struct DeviceInfo {
    /// As `--device` spells it: "cpu", "vulkan:0".
    std::string name;
    /// The vector instructions of the CPU; an adapter's name and driver.
    std::string description;
    std::size_t memoryBytes = 0;
    /// False for the CPU device, and for a Vulkan driver that runs on the CPU.
    bool isGpu = false;
};

/// The CPU first. This starts Vulkan, which takes a moment.
std::vector<DeviceInfo> listDevices();
/// Takes "auto", "cpu", "vulkan" or "vulkan:N". Where "auto" passes over a GPU, it sends a notice that says why.
std::shared_ptr<Device> openDevice(std::string_view name);

} // namespace backstep
