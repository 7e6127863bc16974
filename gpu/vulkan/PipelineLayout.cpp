#include "gpu/vulkan/PipelineLayout.h"

namespace backstep::gpu {

PipelineLayout::PipelineLayout(const Context& context)
{
    const VkDescriptorSetLayoutBinding binding{
        .descriptorType = parametersType, .descriptorCount = 1, .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT};
    const VkDescriptorSetLayoutCreateInfo set{
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = 1, .pBindings = &binding};
    m_setLayout = {context.device(), vkCreateDescriptorSetLayout, set, "create a descriptor layout"};

    const VkPushConstantRange constants{VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(DispatchConstants)};
    const VkPipelineLayoutCreateInfo layout{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                            .setLayoutCount = 1,
                                            .pSetLayouts = m_setLayout.list(),
                                            .pushConstantRangeCount = 1,
                                            .pPushConstantRanges = &constants};
    m_layout = {context.device(), vkCreatePipelineLayout, layout, "create a pipeline layout"};
}

} // namespace backstep::gpu
