#pragma once

#include "core/jit/Device.h"

#include <functional>

namespace backstep {

struct VulkanAdapter {
    /// The N of `vulkan:N`.
    int index = 0;
    std::string name;
    std::string driver;
    /// False for a driver that runs on the CPU, such as lavapipe.
    bool isHardware = false;
    std::size_t memoryBytes = 0;
};

struct VulkanOptions {
    /// By default the best there is.
    std::optional<int> index;
    /// If set, the validation layers run, with synchronization validation, and report here.
    std::function<void(std::string_view)> onValidationMessage;
    /// If set, it is shown the GLSL of each pass that is loaded, so that tests can compile it for other drivers.
    std::function<void(const std::string&)> onShader;
};

/// The adapters that can run Backstep. Empty where there is no driver.
std::vector<VulkanAdapter> listVulkanAdapters();
/// Where there is no driver, fails and says what to install.
std::shared_ptr<Device> createVulkanDevice(std::shared_ptr<Device> host, const VulkanOptions& options = {});
/// The same, but it also fails if the driver computes wrongly. A driver is checked on its first use, and the
/// verdict is kept in the cache.
std::shared_ptr<Device> createCheckedVulkanDevice(std::shared_ptr<Device> host, const VulkanOptions& options = {});

} // namespace backstep
