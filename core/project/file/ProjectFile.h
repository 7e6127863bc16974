#pragma once

#include "core/base/Bytes.h"
#include "core/project/Project.h"

#include <filesystem>

namespace backstep {

inline constexpr std::string_view projectExtension = ".backstep";
/// The newest version of the format (docs/projects.md), which is the one written.
inline constexpr int projectVersion = 2;

/// A project file, or any model that `loadModel` takes as a project with nothing else. Errors name the file.
/// `method` is as for `readModel`.
Project openProject(const std::string& pathOrExample, const std::string& method = {});
/// By its content, for deciding whether Save may write over it. False if it cannot be read.
bool isProjectFile(const std::filesystem::path& path);
/// Writes the file whole and synced, or fails and leaves what was there before. Sends a notice if it holds source
/// text or data.
void saveProject(const Project& project, const std::filesystem::path& path);

/// Writes .backstep, .bir or .onnx, as the extension says, and as safely. Gives warnings of what the format cannot say.
std::vector<std::string> exportProject(const Project& project, const std::filesystem::path& path);

/// The bytes of the file. Equal projects give equal bytes.
std::string encodeProject(const Project& project);
Project decodeProject(const Bytes& bytes);

} // namespace backstep
