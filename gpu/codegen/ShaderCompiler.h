#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace backstep::gpu {

/// The text of gpu/shaders, by file name.
using ShaderFiles = std::map<std::string_view, std::string_view>;
const ShaderFiles& shaderFiles();

/// SPIR-V for a compute shader, which may include those files. All its float arithmetic is `precise`.
std::vector<std::uint32_t> compileShader(const std::string& source);
/// Changes whenever `compileShader` might give another result for the same source.
std::string shaderCompilerVersion();

} // namespace backstep::gpu
