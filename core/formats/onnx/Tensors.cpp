#include "core/formats/onnx/Tensors.h"

#include "core/base/Error.h"
#include "core/base/Limits.h"
#include "core/tensor/Packing.h"

#include <onnx/onnx_pb.h>

#include <array>
#include <charconv>
#include <fstream>

namespace backstep::onnx {
namespace {

struct ExternalRange {
    std::string location;
    std::uintmax_t offset = 0;
    std::optional<std::uintmax_t> length;
};

std::uintmax_t parseByteCount(const ::onnx::StringStringEntryProto& entry)
{
    const std::string& text = entry.value();
    std::uintmax_t count = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
    if (error != std::errc() || end != text.data() + text.size())
        fail("the {} of its external data, '{}', is not a number", entry.key(), text);
    return count;
}

ExternalRange externalRangeOf(const ::onnx::TensorProto& proto)
{
    ExternalRange range;
    for (const auto& entry : proto.external_data()) {
        if (entry.key() == "location")
            range.location = entry.value();
        else if (entry.key() == "offset")
            range.offset = parseByteCount(entry);
        else if (entry.key() == "length")
            range.length = parseByteCount(entry);
    }
    return range;
}

/// A model may not read other files of the machine, by a path or through a link.
std::filesystem::path resolveWithin(const std::filesystem::path& folder, const std::string& location)
{
    std::error_code ignored;
    const auto base = std::filesystem::weakly_canonical(folder.empty() ? "." : folder, ignored);
    auto file = std::filesystem::weakly_canonical(base / location, ignored);
    const auto relative = file.lexically_relative(base);
    if (relative.empty() || *relative.begin() == "..")
        fail("its external data '{}' lies outside the model's folder", location);
    if (!std::filesystem::is_regular_file(file, ignored))
        fail("its external data '{}' is not in the model's folder; keep the two files together", location);
    return file;
}

void requireCount(std::uintmax_t held, std::uintmax_t needed, std::string_view unit)
{
    if (held != needed)
        fail("it holds {} {} where its shape needs {}", held, unit, needed);
}

Tensor readExternal(const ::onnx::TensorProto& proto, DType dtype, const Dims& sizes,
                    const std::filesystem::path& folder)
{
    const ExternalRange range = externalRangeOf(proto);
    const auto file = resolveWithin(folder, range.location);
    const std::uintmax_t needed = elementCount(sizes) * packedSize(dtype);
    requireCount(range.length.value_or(needed), needed, "bytes");
    const std::uintmax_t available = std::filesystem::file_size(file);
    if (range.offset > available || needed > available - range.offset)
        fail("its external data '{}' is cut short", range.location);

    limits::countMoreInput(needed);
    std::string packed(needed, '\0');
    std::ifstream stream(file, std::ios::binary);
    stream.seekg(static_cast<std::streamoff>(range.offset));
    if (!stream.read(packed.data(), static_cast<std::streamsize>(needed)))
        fail("its external data '{}' cannot be read", range.location);
    return unpackElements(dtype, sizes, packed);
}

/// A field may be wider than the element, which is then its low bytes. For the halves, those are the bits.
template <typename Field>
Tensor readField(const Field& field, DType dtype, const Dims& sizes)
{
    requireCount(field.size(), elementCount(sizes), "elements");
    std::string packed;
    for (auto element : field) {
        element = dtype == DType::Bool && element != 0 ? 1 : element;
        packed.append(reinterpret_cast<const char*>(&element), packedSize(dtype));
    }
    return unpackElements(dtype, sizes, packed);
}

Tensor readElements(const ::onnx::TensorProto& proto, DType dtype, const std::filesystem::path& folder)
{
    const Dims sizes(proto.dims().begin(), proto.dims().end());
    if (proto.data_location() == ::onnx::TensorProto::EXTERNAL)
        return readExternal(proto, dtype, sizes, folder);
    if (proto.has_raw_data()) {
        requireCount(proto.raw_data().size(), elementCount(sizes) * packedSize(dtype), "bytes");
        return unpackElements(dtype, sizes, proto.raw_data());
    }
    switch (dtype) {
    case DType::Float32: return readField(proto.float_data(), dtype, sizes);
    case DType::Float64: return readField(proto.double_data(), dtype, sizes);
    case DType::Int64: return readField(proto.int64_data(), dtype, sizes);
    case DType::UInt32:
    case DType::UInt64: return readField(proto.uint64_data(), dtype, sizes);
    default: return readField(proto.int32_data(), dtype, sizes);
    }
}

} // namespace

std::string elementTypeName(std::int64_t code)
{
    static constexpr std::array names{"undefined",      "float32",  "uint8",        "int8",           "uint16",
                                      "int16",          "int32",    "int64",        "string",         "bool",
                                      "float16",        "float64",  "uint32",       "uint64",         "complex64",
                                      "complex128",     "bfloat16", "float8e4m3fn", "float8e4m3fnuz", "float8e5m2",
                                      "float8e5m2fnuz", "uint4",    "int4",         "float4e2m1",     "float8e8m0"};
    return code >= 0 && code < countOf(names) ? names.at(code) : fmt::format("element type {}", code);
}

std::optional<DType> dtypeOfCode(std::int64_t code)
{
    return parseDType(elementTypeName(code));
}

std::int64_t codeOfDType(DType dtype)
{
    std::int64_t code = 0;
    while (dtypeOfCode(code) != dtype)
        ++code;
    return code;
}

Tensor decodeTensor(const ::onnx::TensorProto& proto, const std::filesystem::path& folder)
{
    const auto dtype = dtypeOfCode(proto.data_type());
    if (!dtype)
        fail("{} is not supported", elementTypeName(proto.data_type()));
    return readElements(proto, *dtype, folder);
}

} // namespace backstep::onnx
