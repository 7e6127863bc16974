#include "core/formats/arrays/Shards.h"

#include "core/base/Bytes.h"
#include "core/base/Files.h"
#include "core/base/Limits.h"
#include "core/base/OwnFolder.h"
#include "core/formats/arrays/Arrays.h"
#include "core/formats/arrays/GivenValue.h"

#include <nlohmann/json.hpp>

#include <set>

namespace backstep {
namespace {

/// The readers of other files would take an index that names itself round in circles.
bool isShardFile(const std::filesystem::path& path)
{
    return !isSharded(path) && (isArrayFile(path) || hasTorchExtension(path));
}

ArrayEntries readIndexedShards(const std::filesystem::path& index)
{
    constexpr std::uint64_t mostIndexBytes = 64 << 20;
    const Bytes bytes = Bytes::ofFile(index);
    if (bytes.size() > mostIndexBytes)
        fail("an index of shards may have {} MiB at most", mostIndexBytes >> 20);
    const OwnFolder folder(index);
    std::set<std::filesystem::path> seen;
    ArrayEntries all;
    for (const auto& [shard, keys] : parseShardIndex(bytes.read())) {
        if (!seen.insert(folder.find(shard, "its shard")).second)
            fail("it names the shard '{}' in more than one way", shard);
        // By the name that the index gives, since the file that a link leads to may have no extension.
        const std::filesystem::path file = index.parent_path() / shard;
        if (!isShardFile(file))
            fail("its shard '{}' is no file of arrays", shard);
        std::map<std::string, ArrayEntry> held;
        for (const ArrayEntry& entry : readArrayEntries(file))
            held.emplace(entry.name, entry);
        for (const std::string& key : keys) {
            if (!held.contains(key))
                fail("it places '{}' in {}, which has no such tensor", key, shard);
            all.push_back(held.at(key));
        }
    }
    return all;
}

std::vector<std::string> filesEndingIn(const std::filesystem::path& folder, std::string_view ending)
{
    std::vector<std::string> names;
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
        if (const std::string name = entry.path().filename(); name.ends_with(ending) && !entry.is_directory(ignored))
            names.push_back(name);
    }
    std::ranges::sort(names);
    return names;
}

/// "00003" of "model-00001-of-00003.safetensors", as a number. A file that is no shard is one of one.
std::size_t shardCountIn(const std::string& name)
{
    constexpr std::string_view mark = "-of-";
    const std::size_t found = name.rfind(mark);
    return found == std::string::npos ? 1 : std::strtoul(name.c_str() + found + mark.size(), nullptr, 10);
}

ArrayEntries readWeightsFolder(const std::filesystem::path& folder)
{
    // In the order in which transformers looks for them.
    for (const std::string_view ending : {".safetensors.index.json", ".safetensors", ".bin.index.json", "model.bin"}) {
        const std::vector<std::string> names = filesEndingIn(folder, ending);
        if (names.empty())
            continue;
        if (std::ranges::any_of(names, [&](const std::string& name) { return shardCountIn(name) != names.size(); }))
            fail("it holds {}, which are not one whole set of weights; name the file to read", listNames(names));
        // Saving a model whole leaves the index of an earlier save in place.
        if (std::error_code ignored;
            std::filesystem::exists(folder / "model.safetensors", ignored) && isSharded(names[0]))
            fail("it holds both model.safetensors and {}; name the file to read", names[0]);
        ArrayEntries all;
        for (const std::string& name : names)
            std::ranges::move(readArrayEntries(folder / name), std::back_inserter(all));
        return all;
    }
    fail("the folder holds no .safetensors file, and no index of shards");
}

} // namespace

ShardIndex parseShardIndex(const std::string& text)
{
    limits::requireShallowJson(text);
    const auto json = nlohmann::json::parse(text, nullptr, false);
    const auto map = json.find("weight_map");
    if (map == json.end() || !map->is_object() || !std::ranges::all_of(*map, &nlohmann::json::is_string))
        fail("this is no index of shards: it has no 'weight_map' from keys to the names of files");
    ShardIndex index;
    for (const auto& [key, shard] : map->items())
        index[shard.get<std::string>()].push_back(key);
    return index;
}

bool isSharded(const std::filesystem::path& path)
{
    std::error_code ignored;
    return lowerCaseExtension(path) == ".json" || std::filesystem::is_directory(path, ignored);
}

ArrayEntries readShards(const std::filesystem::path& path)
{
    std::error_code ignored;
    return std::filesystem::is_directory(path, ignored) ? readWeightsFolder(path) : readIndexedShards(path);
}

} // namespace backstep
