#pragma once

#include "core/tensor/Tensor.h"

#include <filesystem>

namespace backstep {

/// Reads .npy, .npz or .safetensors, by extension, in the file's order. The one array of a .npy file
/// is named after the file. Narrow integers and half-precision floats are widened, which changes no value.
/// Also reads what torch.save wrote: see `decodeTorchTensors`.
NamedTensors readArrays(const std::filesystem::path& path);
/// Writes host tensors in the format of the extension, whole or not at all.
void writeArrays(const std::filesystem::path& path, const NamedTensors& arrays);

/// Whether the extension is one of those three.
bool isArrayFile(const std::filesystem::path& path);
/// .pt, .pth, .ckpt, .bin or .tar, which `readArrays` takes too. Such a file may hold a model instead.
bool hasTorchExtension(const std::filesystem::path& path);
/// Fails unless `isArrayFile`. For checking an output's name before long work.
void requireArrayFile(const std::filesystem::path& path);

} // namespace backstep
