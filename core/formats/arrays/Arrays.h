#pragma once

#include "core/base/InputFiles.h"
#include "core/formats/arrays/ArrayEntry.h"

#include <filesystem>

namespace backstep {

/// Reads .npy, .npz or .safetensors, by extension, in the file's order. The one array of a .npy file
/// is named after the file. Also reads what torch.save wrote: see `decodeTorchTensors`; and a folder or an index of
/// shards.
ArrayEntries readArrayEntries(const std::filesystem::path& path);
/// The tensors among those. Sends a notice of what is unsupported.
NamedTensors readArrays(const std::filesystem::path& path);
/// "FILE: 'args' is skipped: ...", or nothing if every entry can be read.
std::optional<std::string> describeSkipped(const std::filesystem::path& path, const ArrayEntries& entries);
/// Of the arrays of such a file, or under which inputs could take the columns of a table.
std::vector<std::string> readArrayNames(const std::filesystem::path& path);
std::vector<std::string> namesOf(const NamedTensors& arrays);
/// Writes host tensors in the format of the extension, whole or not at all. NumPy gets bfloat16 as float32.
void writeArrays(const std::filesystem::path& path, const NamedTensors& arrays, Content content = Content::Other);

/// Whether the extension is .npy, .npz or .safetensors.
bool isArrayFile(const std::filesystem::path& path);
/// Whether it is a file of arrays or a table. A .txt file does not count, since it may be a printed graph.
bool holdsInputs(const std::filesystem::path& path);
/// .pt, .pth, .ckpt, .bin or .tar, which `readArrays` takes too. Such a file may hold a model instead.
bool hasTorchExtension(const std::filesystem::path& path);
/// Fails unless `isArrayFile`. For checking an output's name before long work.
void requireArrayFile(const std::filesystem::path& path);

} // namespace backstep
