#include "gpu/codegen/ShaderCompiler.h"

#include "core/base/Error.h"

#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>
#include <glslang/SPIRV/spirv.hpp>

#include <array>
#include <list>
#include <mutex>

namespace backstep::gpu {
namespace {

/// Raise it when this file changes what it produces.
constexpr int compilerRevision = 2;

class EmbeddedIncluder : public glslang::TShader::Includer {
public:
    IncludeResult* includeLocal(const char* name, const char* /*includer*/, std::size_t /*depth*/) override
    {
        const std::string_view text = shaderFiles().at(name);
        return &m_results.emplace_back(name, text.data(), text.size(), nullptr);
    }
    void releaseInclude(IncludeResult* /*result*/) override {}

private:
    std::list<IncludeResult> m_results;
};

/// Conversions count too: Mesa would otherwise take int(float(x)) for x.
bool isFloatArithmetic(std::uint32_t opcode)
{
    constexpr std::array arithmetic{spv::OpFAdd,       spv::OpFSub,        spv::OpFMul,
                                    spv::OpFDiv,       spv::OpFNegate,     spv::OpVectorTimesScalar,
                                    spv::OpFConvert,   spv::OpConvertFToS, spv::OpConvertSToF,
                                    spv::OpConvertUToF};
    return std::ranges::find(arithmetic, static_cast<spv::Op>(opcode)) != arithmetic.end();
}

/// GLSL's `precise` covers only what flows into a marked variable within one function. Marking the
/// instructions themselves leaves none for a driver to contract or reorder.
void forbidContraction(std::vector<std::uint32_t>& code)
{
    constexpr std::size_t headerWords = 5;
    constexpr std::uint32_t decorate = (3U << spv::WordCountShift) | spv::OpDecorate;
    std::vector<std::uint32_t> decorations;
    std::size_t firstDecoration = 0;
    for (std::size_t at = headerWords; at < code.size(); at += code[at] >> spv::WordCountShift) {
        const std::uint32_t opcode = code[at] & spv::OpCodeMask;
        if (opcode == spv::OpDecorate && firstDecoration == 0)
            firstDecoration = at;
        if (isFloatArithmetic(opcode))
            decorations.insert(decorations.end(), {decorate, code[at + 2], spv::DecorationNoContraction});
    }
    code.insert(code.begin() + static_cast<std::ptrdiff_t>(firstDecoration), decorations.begin(), decorations.end());
}

} // namespace

std::vector<std::uint32_t> compileShader(const std::string& source)
{
    static std::once_flag started;
    std::call_once(started, glslang::InitializeProcess);

    constexpr int glslVersion = 460;
    constexpr int vulkanDialect = 100;
    const auto rules = static_cast<EShMessages>(EShMsgSpvRules | EShMsgVulkanRules);
    glslang::TShader shader(EShLangCompute);
    const char* text = source.c_str();
    shader.setStrings(&text, 1);
    shader.setEnvInput(glslang::EShSourceGlsl, EShLangCompute, glslang::EShClientVulkan, vulkanDialect);
    shader.setEnvClient(glslang::EShClientVulkan, glslang::EShTargetVulkan_1_2);
    shader.setEnvTarget(glslang::EShTargetSpv, glslang::EShTargetSpv_1_5);
    EmbeddedIncluder includer;
    if (!shader.parse(GetDefaultResources(), glslVersion, false, rules, includer))
        fail("a generated shader does not compile, which is a bug in Backstep:\n{}{}", shader.getInfoLog(), source);

    glslang::TProgram program;
    program.addShader(&shader);
    if (!program.link(rules))
        fail("a generated shader does not link, which is a bug in Backstep:\n{}{}", program.getInfoLog(), source);
    std::vector<std::uint32_t> code;
    glslang::GlslangToSpv(*program.getIntermediate(EShLangCompute), code);
    forbidContraction(code);
    return code;
}

std::string shaderCompilerVersion()
{
    std::string files;
    for (const auto& [name, text] : shaderFiles())
        files.append(name).append(text);
    const glslang::Version version = glslang::GetVersion();
    return fmt::format("{} {}.{}.{} {:x}", compilerRevision, version.major, version.minor, version.patch,
                       std::hash<std::string>{}(files));
}

} // namespace backstep::gpu
