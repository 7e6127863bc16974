#pragma once

#include "gpu/vulkan/Context.h"

namespace backstep::gpu {

/// The push constants of parameters.glsl.
struct DispatchConstants {
    VkDeviceAddress faultRecord = 0;
    /// Of a guarded pass: the condition of the trip before its first, and that of its first.
    VkDeviceAddress previousCondition = 0;
    VkDeviceAddress condition = 0;
    std::int64_t conditionStride = 0;
    std::uint32_t firstGroup = 0;
    std::uint32_t trips = 1;
};

/// What every shader is given: one uniform block, and DispatchConstants.
class PipelineLayout {
public:
    static constexpr VkDescriptorType parametersType = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC;

    explicit PipelineLayout(const Context& context);

    VkPipelineLayout get() const { return m_layout.get(); }
    const VkDescriptorSetLayout* setLayout() const { return m_setLayout.list(); }

private:
    Handle<VkDescriptorSetLayout, vkDestroyDescriptorSetLayout> m_setLayout;
    Handle<VkPipelineLayout, vkDestroyPipelineLayout> m_layout;
};

} // namespace backstep::gpu
