#pragma once

#include "core/formats/arrays/ArrayEntry.h"

#include <filesystem>
#include <map>

/// Weights that are spread over several files, as `save_pretrained` writes them.
namespace backstep {

/// The keys that each shard holds, by the shard's name.
using ShardIndex = std::map<std::string, std::vector<std::string>>;

/// Reads the `weight_map` of a file such as model.safetensors.index.json.
ShardIndex parseShardIndex(const std::string& text);

/// Whether it is a folder, or has an index's extension.
bool isSharded(const std::filesystem::path& path);
/// Of an index, which may name no file outside its folder; or of a folder's index, or else its weights.
ArrayEntries readShards(const std::filesystem::path& path);

} // namespace backstep
