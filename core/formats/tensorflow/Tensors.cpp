#include "core/formats/tensorflow/Tensors.h"

#include "core/base/Error.h"
#include "core/formats/tensorflow/Fields.h"
#include "core/tensor/Packing.h"

#include <array>

namespace backstep::tensorflow {
namespace {

enum TensorField : std::uint8_t {
    TensorType = 1,
    TensorShape = 2,
    TensorContent = 4,
    TensorFloats = 5,
    TensorDoubles = 6,
    TensorInts = 7,
    TensorStrings = 8,
    TensorComplexFloats = 9,
    TensorLongs = 10,
    TensorBools = 11,
    TensorComplexDoubles = 12,
    TensorHalves = 13,
    TensorUnsignedInts = 16,
    TensorUnsignedLongs = 17,
};

Tensor decodeContent(std::string_view content, DType dtype, const Dims& sizes)
{
    const std::size_t width = traitsOf(dtype).packedSize;
    if (content.size() % width != 0 || std::cmp_not_equal(content.size() / width, elementCount(sizes)))
        fail("it holds {} bytes, which is not what {} needs", content.size(), formatType(dtype, sizes));
    return unpackElements(dtype, sizes, content);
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

/// `parts` has both parts of each element that is listed.
Tensor completedComplex(const std::vector<double>& parts, DType dtype, Dims sizes)
{
    std::vector<std::array<double, 2>> listed;
    for (std::size_t part = 0; part + 1 < parts.size(); part += 2)
        listed.push_back({parts[part], parts[part + 1]});
    std::vector<double> all;
    for (const std::array<double, 2>& element : completed(listed, elementCount(sizes)))
        all.insert(all.end(), element.begin(), element.end());
    sizes.push_back(2);
    return Tensor::fromDoubles(realTypeOf(dtype), std::move(sizes), all).asComplex();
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

DType requiredDType(std::int64_t code)
{
    const std::optional<DType> dtype = exactDType(code);
    if (!dtype)
        throw Unsupported("with " + typeName(code));
    return *dtype;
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

std::vector<std::string_view> stringsOf(std::string_view message)
{
    return fieldsOf(message, TensorStrings);
}

std::string decodeTexts(std::string_view message)
{
    std::string texts;
    for (const std::string_view text : stringsOf(message))
        texts.append(texts.empty() ? "" : " ").append(text);
    return texts;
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
        case TensorComplexFloats:
        case TensorFloats: field.appendReals(reals, sizeof(float)); break;
        case TensorComplexDoubles:
        case TensorDoubles: field.appendReals(reals, sizeof(double)); break;
        case TensorInts:
        case TensorLongs:
        case TensorHalves:
        case TensorUnsignedInts:
        case TensorUnsignedLongs:
        case TensorBools: field.appendIntegers(integers); break;
        default: break;
        }
    }
    const DType dtype = requiredDType(code);
    if (!sizes || std::ranges::count(*sizes, -1) > 0)
        fail("its tensor has an unknown size");
    if (!content.empty())
        return decodeContent(content, dtype, *sizes);
    if (isComplex(dtype))
        return completedComplex(reals, dtype, *sizes);
    // These are listed by their bits.
    if (isHalf(dtype))
        return unpackElements(
            dtype, *sizes,
            packElements(Tensor::fromInts(DType::UInt16, *sizes, completed(integers, elementCount(*sizes)))));
    return isFloat(dtype) ? Tensor::fromDoubles(dtype, *sizes, completed(reals, elementCount(*sizes)))
                          : Tensor::fromInts(dtype, *sizes, completed(integers, elementCount(*sizes)));
}

} // namespace backstep::tensorflow
