#pragma once

#include <string_view>

/// The names in a project file, as docs/projects.md gives them.
namespace backstep::members {

inline constexpr std::string_view manifest = "project.json";
inline constexpr std::string_view graph = "graph.bir";
inline constexpr std::string_view parameters = "parameters.safetensors";
inline constexpr std::string_view constants = "constants.safetensors";
inline constexpr std::string_view inputs = "inputs.safetensors";
inline constexpr std::string_view optimizer = "optimizer.safetensors";
inline constexpr std::string_view debugInfo = "debug.json";

/// The manifest's "format".
inline constexpr std::string_view formatName = "backstep project";

} // namespace backstep::members
