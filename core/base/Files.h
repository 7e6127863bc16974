#pragma once

#include "core/base/InputFiles.h"

#include <filesystem>
#include <string>
#include <string_view>

namespace backstep {

/// Its bytes. Fails with the path and the system's reason.
std::string readFile(const std::filesystem::path& path);

struct OutputFile {
    /// Empty for an output that nobody asked for.
    std::filesystem::path path;
    Content content = Content::Other;
};

/// Fails on an output that lacks its folder, is read-only, is one of the `InputFiles`, or is the same file as another.
/// Call it once the inputs are read, and before the long work that would fill the outputs.
void requireWritable(const std::vector<OutputFile>& outputs);

/// Writes the file whole, through any link, or fails as `requireWritable` does and leaves what was there before.
/// A signal that ends the program leaves no part of it behind.
void writeFileAtomically(const std::filesystem::path& path, std::string_view contents,
                         Content content = Content::Other);

/// ".npz" for "Weights.NPZ".
std::string lowerCaseExtension(const std::filesystem::path& path);

} // namespace backstep
