#include "core/base/Error.h"
#include "core/formats/arrays/Codecs.h"
#include "core/formats/arrays/Elements.h"
#include "core/tensor/Packing.h"

#include <fmt/format.h>

#include <charconv>
#include <numeric>

namespace backstep {
namespace {

constexpr std::string_view npyMagic = "\x93NUMPY";

/// What follows `key` in the header, which is a Python dictionary.
std::string_view headerField(std::string_view header, std::string_view key)
{
    const std::size_t colon = header.find(':', header.find(key));
    const std::size_t start = header.find_first_not_of(": ", colon);
    if (start == std::string_view::npos)
        fail("the header has no '{}'", key);
    return header.substr(start);
}

/// "f2"
std::string npyCodeOf(DType dtype)
{
    return fmt::format("{}{}", dtypeName(dtype).front(), traitsOf(dtype).packedSize);
}

/// The dtype, and whether it is big-endian.
std::pair<DType, bool> parseDescr(std::string_view field)
{
    if (field[0] != '\'' && field[0] != '"')
        throw UnsupportedArray("structured arrays are not supported; save each field as an array of its own");
    const std::string_view descr = field.substr(1, field.find(field[0], 1) - 1);
    const std::string_view code = descr.substr(std::min(descr.find_first_not_of("<>|="), descr.size()));
    for (const DType dtype : allDTypes()) {
        if (dtype != DType::BFloat16 && code == npyCodeOf(dtype))
            return {dtype, descr[0] == '>'};
    }
    if (code == "V2")
        throw UnsupportedArray(
            "its elements are two bytes of no named type; if they are bfloat16, save it as float32 or .safetensors");
    if (code.starts_with('O'))
        throw UnsupportedArray(
            "it holds pickled Python objects, not numbers; save named arrays with numpy.savez(file, name=array)");
    if (code.starts_with('U') || code.starts_with('S'))
        throw UnsupportedArray("it holds strings, not numbers");
    throw UnsupportedArray(fmt::format("the element type '{}' is not supported; only booleans, integers, floats of up "
                                       "to 64 bits and complex numbers made of two are",
                                       descr));
}

Dims parseNpyShape(std::string_view field)
{
    const std::size_t close = field.find(')');
    if (field[0] != '(' || close == std::string_view::npos)
        fail("the header's shape is malformed");
    Dims sizes;
    // Python 2 wrote long integers with an L.
    for (std::size_t at = 1; (at = field.find_first_not_of(", L", at)) < close;) {
        const auto [end, error] = std::from_chars(&field[at], &field[close], sizes.emplace_back());
        if (error != std::errc())
            fail("the header's shape is malformed");
        at = end - field.data();
    }
    return sizes;
}

} // namespace

Tensor decodeNpy(std::string_view bytes)
{
    const auto take = [&](std::size_t count) {
        if (count > bytes.size())
            fail("the header is cut short");
        return std::exchange(bytes, bytes.substr(count)).substr(0, count);
    };
    if (!bytes.starts_with(npyMagic))
        fail("this is not a NumPy array{}", bytes.starts_with("PK") ? ", but an archive: name it .npz" : "");
    take(npyMagic.size());
    const std::uint64_t version = decodeUnsigned(take(2).substr(0, 1));
    if (version < 1 || version > 3)
        fail("version {} of the .npy format is not supported", version);
    const std::string_view header = take(decodeUnsigned(take(version == 1 ? 2 : 4)));

    const auto [dtype, isBigEndian] = parseDescr(headerField(header, "descr"));
    const Dims sizes = parseNpyShape(headerField(header, "shape"));
    if (!headerField(header, "fortran_order").starts_with("True"))
        return decodeElements(dtype, sizes, bytes, isBigEndian);
    Dims reversal(sizes.size());
    std::iota(reversal.rbegin(), reversal.rend(), 0);
    return decodeElements(dtype, {sizes.rbegin(), sizes.rend()}, bytes, isBigEndian).permuted(reversal).contiguous();
}

std::string encodeNpy(const Tensor& tensor)
{
    // NumPy has no bfloat16, and float32 holds every one.
    if (tensor.dtype() == DType::BFloat16)
        return encodeNpy(tensor.relabeled(DType::Float32));
    constexpr std::size_t alignment = 64;
    std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                     traitsOf(tensor.dtype()).packedSize == 1 ? '|' : '<', npyCodeOf(tensor.dtype()),
                                     fmt::join(tensor.sizes(), ", "), tensor.rank() == 1 ? "," : "");
    std::string bytes(npyMagic);
    bytes += {'\1', '\0'};
    header.append(alignment - 1 - (bytes.size() + 2 + header.size()) % alignment, ' ').push_back('\n');
    appendLittleEndian(bytes, header.size(), 2);
    bytes += header;
    bytes += packElements(tensor);
    return bytes;
}

} // namespace backstep
