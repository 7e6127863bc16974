#include "gpu/vulkan/Pipelines.h"

#include "gpu/codegen/ShaderCompiler.h"

#include <fmt/core.h>

#include <cstring>

namespace backstep::gpu {
namespace {

/// Past this size the driver's cache starts afresh, since all of it is read at every start.
constexpr std::size_t largestDriverCache = std::size_t{64} << 20U;

std::string preambleFor(const Adapter& adapter)
{
    return fmt::format("#version 460\n"
                       "// {}\n"
                       "#extension GL_GOOGLE_include_directive : require\n"
                       "#define PRESERVES_DENORMALS {:d}\n"
                       "#define ROUNDS_TO_EVEN {:d}\n",
                       shaderCompilerVersion(), adapter.preservesDenormals, adapter.roundsToEven);
}

} // namespace

Pipelines::Pipelines(const Context& context)
    : m_context(context), m_layout(context), m_preamble(preambleFor(context.adapter()))
{
    const std::string data = m_disk.load(driverKey()).value_or("");
    m_loadedDriverBytes = data.size() <= largestDriverCache ? data.size() : 0;
    const VkPipelineCacheCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                         .initialDataSize = m_loadedDriverBytes,
                                         .pInitialData = data.data()};
    m_driverCache = {context.device(), vkCreatePipelineCache, info, "create a pipeline cache"};
}

Pipelines::~Pipelines()
{
    std::size_t bytes = 0;
    vkGetPipelineCacheData(m_context.device(), m_driverCache.get(), &bytes, nullptr);
    if (bytes == m_loadedDriverBytes)
        return;
    std::string data(bytes, '\0');
    if (vkGetPipelineCacheData(m_context.device(), m_driverCache.get(), &bytes, data.data()) == VK_SUCCESS)
        m_disk.store(driverKey(), std::string_view(data).substr(0, bytes));
}

VkPipeline Pipelines::get(const std::string& source)
{
    auto found = m_pipelines.find(source);
    if (found == m_pipelines.end())
        found = m_pipelines.emplace(source, create(m_preamble + source)).first;
    return found->second.get();
}

std::vector<std::uint32_t> Pipelines::spirvOf(const std::string& source) const
{
    std::vector<std::uint32_t> code;
    if (const std::optional<std::string> bytes = m_disk.load(source)) {
        code.resize(bytes->size() / sizeof(std::uint32_t));
        std::memcpy(code.data(), bytes->data(), std::span(code).size_bytes());
    } else {
        code = compileShader(source);
        m_disk.store(source, {reinterpret_cast<const char*>(code.data()), std::span(code).size_bytes()});
    }
    return code;
}

Pipelines::Pipeline Pipelines::create(const std::string& source) const
{
    VkDevice device = m_context.device();
    const std::vector<std::uint32_t> code = spirvOf(source);
    const VkShaderModuleCreateInfo moduleInfo{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                              .codeSize = std::span(code).size_bytes(),
                                              .pCode = code.data()};
    const Handle<VkShaderModule, vkDestroyShaderModule> shader(device, vkCreateShaderModule, moduleInfo,
                                                               "load a shader");
    const VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                           .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                     .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                                     .module = shader.get(),
                                                     .pName = "main"},
                                           .layout = m_layout.get()};
    VkPipeline pipeline = VK_NULL_HANDLE;
    check(vkCreateComputePipelines(device, m_driverCache.get(), 1, &info, nullptr, &pipeline), "compile a shader");
    return {device, pipeline};
}

std::string Pipelines::driverKey() const
{
    const VkPhysicalDeviceProperties& properties = m_context.adapter().properties;
    return fmt::format("pipelines {} {} {} ", properties.vendorID, properties.deviceID, properties.driverVersion)
        .append(std::begin(properties.pipelineCacheUUID), std::end(properties.pipelineCacheUUID));
}

} // namespace backstep::gpu
