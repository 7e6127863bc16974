#pragma once

#include "gpu/DiskCache.h"
#include "gpu/vulkan/PipelineLayout.h"

#include <unordered_map>

namespace backstep::gpu {

/// Turns a pass's GLSL into a pipeline, once. SPIR-V and the driver's own cache are kept on disk.
class Pipelines {
public:
    explicit Pipelines(const Context& context);
    Pipelines(const Pipelines&) = delete;
    Pipelines& operator=(const Pipelines&) = delete;
    ~Pipelines();

    const PipelineLayout& layout() const { return m_layout; }
    /// Lives as long as this object.
    VkPipeline get(const std::string& source);

private:
    using Pipeline = Handle<VkPipeline, vkDestroyPipeline>;

    std::vector<std::uint32_t> spirvOf(const std::string& source) const;
    Pipeline create(const std::string& source) const;
    std::string driverKey() const;

    const Context& m_context;
    PipelineLayout m_layout;
    DiskCache m_disk;
    std::string m_preamble;
    Handle<VkPipelineCache, vkDestroyPipelineCache> m_driverCache;
    std::size_t m_loadedDriverBytes = 0;
    std::unordered_map<std::string, Pipeline> m_pipelines;
};

} // namespace backstep::gpu
