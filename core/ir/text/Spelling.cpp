#include "core/ir/text/Spelling.h"

#include "core/tensor/Digits.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>

namespace backstep {
namespace {

template <typename T>
std::string spellElement(T element)
{
    std::string text = fmt::to_string(element);
    if constexpr (std::is_floating_point_v<T>) {
        using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
        const T plainNaN = std::copysign(std::numeric_limits<T>::quiet_NaN(), element);
        if (std::isnan(element) && std::bit_cast<Bits>(element) != std::bit_cast<Bits>(plainNaN))
            return fmt::format("nan_{:x}", std::bit_cast<Bits>(element));
        if (text.find_first_not_of("-0123456789") == std::string::npos)
            text += ".0";
    }
    return text;
}

std::string spellElementAt(const Tensor& tensor, std::int64_t offset)
{
    if (isComplex(tensor.dtype()))
        return joinComplex(spellElementAt(tensor.asPairs(), 2 * offset),
                           spellElementAt(tensor.asPairs(), 2 * offset + 1));
    if (!isFloat(tensor.dtype()))
        return formatElement(tensor, offset);
    if (isHalf(tensor.dtype()) && std::isfinite(tensor.data<float>()[offset]))
        return spellElement(shortestDecimal(tensor.data<float>()[offset], tensor.dtype()));
    return tensor.dtype() == DType::Float64 ? spellElement(tensor.data<double>()[offset])
                                            : spellElement(tensor.data<float>()[offset]);
}

bool isUniform(const Tensor& rowMajor)
{
    const auto bytes = rowMajor.bytes();
    const std::size_t size = elementSize(rowMajor.dtype());
    return !bytes.empty() && std::ranges::equal(bytes.subspan(size), bytes.first(bytes.size() - size));
}

std::string spellDim(const Dim& dim)
{
    if (dim.symbol.empty())
        return dim.size ? fmt::to_string(*dim.size) : "?";
    return dim.size ? fmt::format("{}={}", spellWord(dim.symbol), *dim.size) : spellWord(dim.symbol);
}

} // namespace

bool isNameCharacter(char character)
{
    return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z') ||
           (character >= '0' && character <= '9') || character == '_' || character == '.' || character == '/';
}

std::string spellString(std::string_view text)
{
    std::string quoted = "\"";
    for (const char character : text) {
        const auto code = static_cast<unsigned char>(character);
        if (character == '"' || character == '\\')
            quoted += {'\\', character};
        else if (character == '\n')
            quoted += "\\n";
        else if (code < ' ' || code == 0x7f)
            quoted += fmt::format("\\x{:02x}", code);
        else
            quoted += character;
    }
    return quoted + '"';
}

std::string spellWord(std::string_view word)
{
    const bool isPlain = !word.empty() && word[0] >= 'A' && std::ranges::all_of(word, isNameCharacter);
    return isPlain ? std::string(word) : spellString(word);
}

std::string spellName(std::string_view name)
{
    return std::ranges::all_of(name, isNameCharacter) ? std::string(name) : spellString(name);
}

std::string impliedNodeName(std::string_view op, int index)
{
    return index == 0 ? std::string(op) : fmt::format("{}.{}", op, index);
}

std::string spellType(const Type& type)
{
    if (type.kind == Type::Kind::Unknown)
        return "?";
    std::string text(type.dtype ? traitsOf(*type.dtype).shortName : "?");
    if (type.shape) {
        std::vector<std::string> dims;
        std::ranges::transform(*type.shape, std::back_inserter(dims), spellDim);
        text += fmt::format("[{}]", fmt::join(dims, ","));
    } else if (type.dtype || type.kind == Type::Kind::Tensor) {
        text += "[...]";
    }
    if (type.strides.entries)
        text += " strides[" + type.strides.toString() + "]";
    return type.kind == Type::Kind::List ? "list<" + text + ">" : text;
}

std::string spellScalar(const Tensor& scalar)
{
    return spellElementAt(scalar, 0);
}

std::string spellTensor(const Tensor& tensor, std::optional<std::int64_t> elideAbove, std::string_view indent)
{
    constexpr std::int64_t elementsPerLine = 8;
    std::string text = formatType(tensor.dtype(), tensor.sizes());
    // Whether its elements are all equal is not worth reading it from its file.
    if (elideAbove && !tensor.buffer()->isLoaded())
        return text + "{...}";
    const Tensor rowMajor = tensor.contiguous();
    const std::int64_t count = isUniform(rowMajor) ? 1 : tensor.count();
    if (elideAbove && count > *elideAbove)
        return text + "{...}";
    const bool wraps = !indent.empty() && count > elementsPerLine;
    text += '{';
    for (std::int64_t index = 0; index < count; ++index) {
        if (index > 0)
            text += ',';
        if (wraps && index % elementsPerLine == 0)
            text.append("\n").append(indent);
        else if (index > 0)
            text += ' ';
        text += spellElementAt(rowMajor, index);
    }
    return text + '}';
}

std::string formatAttribute(const Attribute& attribute)
{
    const auto spellFloats = [](const std::vector<double>& values) {
        std::vector<std::string> elements;
        std::ranges::transform(values, std::back_inserter(elements), spellElement<double>);
        return fmt::format("{}[{}]", values.empty() ? "floats" : "", fmt::join(elements, ", "));
    };
    return std::visit(Overloaded{[](std::int64_t value) { return spellElement(value); },
                                 [](double value) { return spellElement(value); },
                                 [](const std::string& value) { return spellString(value); },
                                 [](const Dims& values) { return fmt::format("[{}]", fmt::join(values, ", ")); },
                                 spellFloats, [](const Tensor& value) { return spellTensor(value); }},
                      attribute);
}

} // namespace backstep
