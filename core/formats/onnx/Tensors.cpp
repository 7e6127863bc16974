#include "core/formats/onnx/Tensors.h"

#include "core/base/Error.h"
#include "core/formats/onnx/Skeleton.h"
#include "core/tensor/OnDemand.h"
#include "core/tensor/Packing.h"

#include <onnx/onnx_pb.h>

#include <array>
#include <charconv>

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

void requireCount(std::uintmax_t held, std::uintmax_t needed, std::string_view unit)
{
    if (held != needed)
        fail("it holds {} {} where its shape needs {}", held, unit, needed);
}

Bytes externalElements(const ::onnx::TensorProto& proto, std::uintmax_t needed, ExternalData& external)
{
    const ExternalRange range = externalRangeOf(proto);
    Bytes elements = external.open(range.location).part(range.offset, range.length.value_or(needed));
    if (elements.size() < range.length.value_or(needed))
        fail("its external data '{}' is cut short", range.location);
    return elements;
}

/// The elements as they are laid out in a file, unless the message lists them as numbers.
std::optional<Bytes> packedElements(const ::onnx::TensorProto& proto, std::uintmax_t needed, TensorSources& sources)
{
    if (proto.data_location() == ::onnx::TensorProto::EXTERNAL)
        return externalElements(proto, needed, sources.external);
    const auto& fields = proto.unknown_fields();
    for (int index = 0; index < fields.field_count(); ++index) {
        const auto& field = fields.field(index);
        if (field.number() == Skeleton::elementsField && field.type() == google::protobuf::UnknownField::TYPE_VARINT &&
            field.varint() < sources.leftInFile.size())
            return sources.leftInFile[field.varint()];
    }
    return proto.has_raw_data() ? std::optional<Bytes>(proto.raw_data()) : std::nullopt;
}

/// A field may be wider than the element, which is then its low bytes. For the halves, those are the bits.
template <typename Field>
Tensor readField(const Field& field, DType dtype, const Dims& sizes)
{
    requireCount(field.size(), elementCount(sizes), "elements");
    std::string packed;
    for (auto element : field) {
        element = dtype == DType::Bool && element != 0 ? 1 : element;
        packed.append(reinterpret_cast<const char*>(&element), traitsOf(dtype).packedSize);
    }
    return unpackElements(dtype, sizes, packed);
}

Tensor readElements(const ::onnx::TensorProto& proto, DType dtype, TensorSources& sources)
{
    const Dims sizes(proto.dims().begin(), proto.dims().end());
    const std::uintmax_t needed = elementCount(sizes) * traitsOf(dtype).packedSize;
    if (const std::optional<Bytes> packed = packedElements(proto, needed, sources)) {
        requireCount(packed->size(), needed, "bytes");
        return unpackOnDemand(dtype, sizes, *packed);
    }
    Dims pairs = sizes;
    pairs.push_back(2);
    switch (dtype) {
    case DType::Complex64: return readField(proto.float_data(), DType::Float32, pairs).asComplex();
    case DType::Complex128: return readField(proto.double_data(), DType::Float64, pairs).asComplex();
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

Tensor decodeTensor(const ::onnx::TensorProto& proto, TensorSources& sources)
{
    const auto dtype = dtypeOfCode(proto.data_type());
    if (!dtype)
        fail("{} is not supported", elementTypeName(proto.data_type()));
    return readElements(proto, *dtype, sources);
}

} // namespace backstep::onnx
