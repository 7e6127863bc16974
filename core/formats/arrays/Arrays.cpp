#include "core/formats/arrays/Arrays.h"

#include "core/base/Error.h"
#include "core/base/Files.h"
#include "core/base/Limits.h"
#include "core/base/Notices.h"
#include "core/formats/arrays/Codecs.h"
#include "core/formats/arrays/Shards.h"
#include "core/formats/arrays/Tables.h"

#include <set>

namespace backstep {
namespace {

template <typename Named>
void requireDistinctNames(const std::vector<Named>& arrays)
{
    std::set<std::string_view> names;
    for (const Named& array : arrays) {
        if (array.tensor.defined() && !names.insert(array.name).second)
            fail("two arrays are named '{}'", array.name);
    }
}

ArrayEntries decodeArrays(const std::filesystem::path& path, const Bytes& bytes)
{
    const std::string extension = lowerCaseExtension(path);
    if (bytes.size() == 0)
        fail("the file is empty");
    if (extension == ".npy")
        return {{.name = path.stem().string(), .tensor = decodeNpy(bytes.read())}};
    if (extension == ".npz")
        return decodeNpz(bytes.read());
    if (!isArrayFile(path))
        return decodeTorchTensors(bytes, path.stem().string());
    ArrayEntries entries;
    for (const auto& [name, tensor] : decodeSafetensors(bytes))
        entries.push_back({.name = name, .tensor = tensor});
    return entries;
}

std::string encodeArrays(const std::filesystem::path& path, const NamedTensors& arrays)
{
    const std::string extension = lowerCaseExtension(path);
    requireDistinctNames(arrays);
    if (extension != ".npy")
        return extension == ".npz" ? encodeNpz(arrays) : encodeSafetensors(arrays);
    if (arrays.size() != 1)
        fail("a .npy file holds one array, but there are {}; use .npz or .safetensors", arrays.size());
    return encodeNpy(arrays[0].tensor);
}

} // namespace

bool isArrayFile(const std::filesystem::path& path)
{
    const std::string extension = lowerCaseExtension(path);
    return extension == ".npy" || extension == ".npz" || extension == ".safetensors";
}

bool holdsInputs(const std::filesystem::path& path)
{
    return isArrayFile(path) || (isTableFile(path.string()) && lowerCaseExtension(path) != ".txt");
}

bool hasTorchExtension(const std::filesystem::path& path)
{
    const std::string extension = lowerCaseExtension(path);
    return extension == ".pt" || extension == ".pth" || extension == ".ckpt" || extension == ".bin" ||
           extension == ".tar";
}

void requireArrayFile(const std::filesystem::path& path)
{
    if (!isArrayFile(path))
        fail("{}: arrays are kept in .npy, .npz or .safetensors files", path.string());
}

ArrayEntries readArrayEntries(const std::filesystem::path& path)
{
    const bool hasShards = isSharded(path);
    if (!hasShards && !hasTorchExtension(path))
        requireArrayFile(path);
    const Bytes bytes = hasShards ? Bytes(std::string_view()) : Bytes::ofFile(path);
    InputFiles::note(path, "inputs or data");
    try {
        ArrayEntries entries;
        limits::whileReading(bytes.size(), [&] { entries = hasShards ? readShards(path) : decodeArrays(path, bytes); });
        requireDistinctNames(entries);
        return entries;
    } catch (const Error& error) {
        fail("{}: {}", path.string(), error.what());
    }
}

NamedTensors readArrays(const std::filesystem::path& path)
{
    const ArrayEntries entries = readArrayEntries(path);
    if (const std::optional<std::string> notice = describeSkipped(path, entries))
        sendNotice(*notice);
    NamedTensors arrays;
    for (const ArrayEntry& entry : entries) {
        if (entry.tensor.defined())
            arrays.push_back({entry.name, entry.tensor});
    }
    return arrays;
}

std::optional<std::string> describeSkipped(const std::filesystem::path& path, const ArrayEntries& entries)
{
    std::vector<std::string> names;
    for (const ArrayEntry& entry : entries) {
        if (entry.kind == ArrayEntry::Kind::Unsupported)
            names.push_back(entry.name);
    }
    if (names.empty())
        return std::nullopt;
    return fmt::format("{}: skipping {}, which Backstep cannot read as tensors", path.string(), listNames(names));
}

std::vector<std::string> readArrayNames(const std::filesystem::path& path)
{
    return isTableFile(path.string()) ? arrayNamesOfTable(path.string()) : namesOf(readArrays(path));
}

std::vector<std::string> namesOf(const NamedTensors& arrays)
{
    std::vector<std::string> names;
    std::ranges::transform(arrays, std::back_inserter(names), &NamedTensor::name);
    return names;
}

void writeArrays(const std::filesystem::path& path, const NamedTensors& arrays, Content content)
{
    requireArrayFile(path);
    std::string bytes;
    try {
        bytes = encodeArrays(path, arrays);
    } catch (const Error& error) {
        fail("cannot write {}: {}", path.string(), error.what());
    }
    writeFileAtomically(path, bytes, content);
}

} // namespace backstep
