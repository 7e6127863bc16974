#include "core/formats/arrays/Arrays.h"

#include "core/base/Error.h"
#include "core/base/Files.h"
#include "core/base/Limits.h"
#include "core/formats/arrays/Codecs.h"
#include "core/formats/arrays/Tables.h"

#include <set>

namespace backstep {
namespace {

void requireDistinctNames(const NamedTensors& arrays)
{
    std::set<std::string_view> names;
    for (const NamedTensor& array : arrays) {
        if (!names.insert(array.name).second)
            fail("two arrays are named '{}'", array.name);
    }
}

NamedTensors decodeArrays(const std::filesystem::path& path, const Bytes& bytes)
{
    const std::string extension = lowerCaseExtension(path);
    if (bytes.size() == 0)
        fail("the file is empty");
    if (extension == ".npy")
        return {{path.stem().string(), decodeNpy(bytes.read())}};
    NamedTensors arrays;
    if (isArrayFile(path))
        arrays = extension == ".npz" ? decodeNpz(bytes.read()) : decodeSafetensors(bytes);
    else
        arrays = decodeTorchTensors(bytes, path.stem().string());
    requireDistinctNames(arrays);
    return arrays;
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

NamedTensors readArrays(const std::filesystem::path& path)
{
    if (!hasTorchExtension(path))
        requireArrayFile(path);
    const Bytes bytes = Bytes::ofFile(path);
    try {
        NamedTensors arrays;
        limits::whileReading(bytes.size(), [&] { arrays = decodeArrays(path, bytes); });
        return arrays;
    } catch (const Error& error) {
        fail("{}: {}", path.string(), error.what());
    }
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

void writeArrays(const std::filesystem::path& path, const NamedTensors& arrays)
{
    requireArrayFile(path);
    std::string bytes;
    try {
        bytes = encodeArrays(path, arrays);
    } catch (const Error& error) {
        fail("cannot write {}: {}", path.string(), error.what());
    }
    writeFileAtomically(path, bytes);
}

} // namespace backstep
