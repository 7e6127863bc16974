#pragma once

#include "gpu/VulkanDevice.h"
#include "gpu/codegen/Tuning.h"
#include "gpu/vulkan/Handle.h"

namespace backstep::gpu {

/// A physical device that has what Backstep needs, and what else it has.
struct Adapter {
    VulkanAdapter description;
    VkPhysicalDevice handle = VK_NULL_HANDLE;
    VkPhysicalDeviceProperties properties{};
    VkPhysicalDeviceMemoryProperties memory{};
    VkDeviceSize largestAllocation = 0;
    std::uint32_t queueFamily = 0;
    Tuning tuning;
    bool hasFloat64 = false;
    /// Whether a shader may ask for denormals, and for rounding to even, in float32.
    bool preservesDenormals = false;
    bool roundsToEven = false;
};

/// The connection to the installed drivers, of which there may be none.
class Instance {
public:
    using MessageHandler = std::function<void(std::string_view)>;

    /// With a handler, the validation layers run.
    explicit Instance(MessageHandler onValidationMessage = {});
    Instance(const Instance&) = delete;
    Instance& operator=(const Instance&) = delete;
    ~Instance();

    /// The best first: discrete, then integrated, then those that run on the CPU.
    std::vector<Adapter> adapters() const;

private:
    MessageHandler m_onValidationMessage;
    VkInstance m_instance = VK_NULL_HANDLE;
    VkDebugUtilsMessengerEXT m_messenger = VK_NULL_HANDLE;
};

} // namespace backstep::gpu
