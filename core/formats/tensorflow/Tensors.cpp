#include "core/formats/tensorflow/Tensors.h"

#include "core/base/Error.h"
#include "core/formats/tensorflow/Fields.h"

#include <array>
#include <cstring>

namespace backstep::tensorflow {
namespace {

enum TensorField : std::uint8_t {
    TensorType = 1,
    TensorShape = 2,
    TensorContent = 4,
    TensorFloats = 5,
    TensorDoubles = 6,
    TensorInts = 7,
    TensorLongs = 10,
    TensorBools = 11,
};

template <typename Narrow>
Tensor widenContent(std::string_view content, const Dims& sizes, DType dtype)
{
    Dims values;
    for (std::size_t offset = 0; offset < content.size(); offset += sizeof(Narrow)) {
        Narrow value = 0;
        std::memcpy(&value, content.data() + offset, sizeof value);
        values.emplace_back(value);
    }
    return Tensor::fromInts(dtype, sizes, values);
}

Tensor decodeContent(std::string_view content, std::int64_t code, const Dims& sizes)
{
    const std::string type = typeName(code);
    const DType dtype = widenedDType(code);
    const std::size_t width = exactDType(code) ? elementSize(dtype) : type.ends_with("16") ? 2 : 1;
    if (content.size() % width != 0 || std::cmp_not_equal(content.size() / width, elementCount(sizes)))
        fail("it holds {} bytes, which is not what {} needs", content.size(), formatType(dtype, sizes));
    if (type == "int8" || type == "int16")
        return (width == 1 ? widenContent<std::int8_t> : widenContent<std::int16_t>)(content, sizes, dtype);
    if (width < sizeof(float))
        return (width == 1 ? widenContent<std::uint8_t> : widenContent<std::uint16_t>)(content, sizes, dtype);
    Tensor tensor = Tensor::uninitialized(dtype, sizes);
    std::ranges::copy(std::as_bytes(std::span(content)), tensor.writableBytes().begin());
    return tensor;
}

/// The last value that is listed stands for all that follow it, and none for zeros.
template <typename T>
const std::vector<T>& completed(std::vector<T>& values, std::int64_t count)
{
    // So that a few damaged bytes cannot ask for all of the memory.
    constexpr std::int64_t mostImplied = 1 << 26;
    if (std::ssize(values) > count || count - std::ssize(values) > mostImplied)
        fail("it lists {} elements, where its shape has {}", values.size(), count);
    values.resize(count, values.empty() ? T() : T(values.back()));
    return values;
}

} // namespace

std::string typeName(std::int64_t code)
{
    static constexpr std::array names{"no type",    "float32", "float64",   "int32",   "uint8",   "int16",
                                      "int8",       "string",  "complex64", "int64",   "bool",    "qint8",
                                      "quint8",     "qint32",  "bfloat16",  "qint16",  "quint16", "uint16",
                                      "complex128", "float16", "resource",  "variant", "uint32",  "uint64"};
    return code >= 0 && code < countOf(names) ? names.at(code) : fmt::format("type {}", code);
}

std::optional<DType> exactDType(std::int64_t code)
{
    return parseDType(typeName(code));
}

DType widenedDType(std::int64_t code)
{
    if (const auto dtype = exactDType(code))
        return *dtype;
    const std::string name = typeName(code);
    if (name != "int8" && name != "uint8" && name != "int16" && name != "uint16")
        throw Unsupported("with " + name);
    return DType::Int32;
}

std::optional<Dims> decodeShape(std::string_view message)
{
    constexpr int dimField = 2;
    constexpr int unknownRankField = 3;
    constexpr int sizeField = 1;
    Dims sizes;
    for (const Field& field : fieldsOf(message)) {
        if (field.number == unknownRankField && field.bits != 0)
            return std::nullopt;
        if (field.number != dimField)
            continue;
        sizes.push_back(0);
        for (const Field& part : fieldsOf(field.bytes)) {
            if (part.number == sizeField)
                sizes.back() = std::max<std::int64_t>(static_cast<std::int64_t>(part.bits), -1);
        }
    }
    return sizes;
}

Tensor decodeTensor(std::string_view message)
{
    std::int64_t code = 0;
    std::optional<Dims> sizes = Dims();
    std::string_view content;
    std::vector<double> reals;
    Dims integers;
    for (const Field& field : fieldsOf(message)) {
        switch (field.number) {
        case TensorType: code = static_cast<std::int64_t>(field.bits); break;
        case TensorShape: sizes = decodeShape(field.bytes); break;
        case TensorContent: content = field.bytes; break;
        case TensorFloats: field.appendReals(reals, sizeof(float)); break;
        case TensorDoubles: field.appendReals(reals, sizeof(double)); break;
        case TensorInts:
        case TensorLongs:
        case TensorBools: field.appendIntegers(integers); break;
        default: break;
        }
    }
    const DType dtype = widenedDType(code);
    if (!sizes || std::ranges::count(*sizes, -1) > 0)
        fail("its tensor has an unknown size");
    if (!content.empty())
        return decodeContent(content, code, *sizes);
    return isFloat(dtype) ? Tensor::fromDoubles(dtype, *sizes, completed(reals, elementCount(*sizes)))
                          : Tensor::fromInts(dtype, *sizes, completed(integers, elementCount(*sizes)));
}

} // namespace backstep::tensorflow
