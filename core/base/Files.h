#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace backstep {

/// Its bytes. Fails with the path and the system's reason.
std::string readFile(const std::filesystem::path& path);
/// Writes the file whole, or fails and leaves what was there before.
void writeFileAtomically(const std::filesystem::path& path, std::string_view contents);
/// ".npz" for "Weights.NPZ".
std::string lowerCaseExtension(const std::filesystem::path& path);

} // namespace backstep
