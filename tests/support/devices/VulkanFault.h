#pragma once

#include <cstdint>

namespace backstep::test {

/// While it lives, calls of every Vulkan device of the process fail before they reach the driver.
class VulkanFault {
public:
    enum class Kind : std::uint8_t {
        NoMemory,         ///< Every allocation.
        NoMemoryToSubmit, ///< Every submit, as when the driver's own memory runs out.
        Loss,             ///< Every submit.
    };

    explicit VulkanFault(Kind kind);
    VulkanFault(const VulkanFault&) = delete;
    VulkanFault& operator=(const VulkanFault&) = delete;
    ~VulkanFault();
};

} // namespace backstep::test
