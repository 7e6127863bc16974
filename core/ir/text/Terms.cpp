#include "core/ir/text/Terms.h"

#include "core/base/Error.h"
#include "core/ir/Text.h"

#include <bit>
#include <charconv>
#include <cmath>

namespace backstep {
namespace {

constexpr std::string_view nanWithBits = "nan_";

bool isTruth(const TextToken& token)
{
    return token.is("true") || token.is("false");
}

bool isElement(const TextToken& token)
{
    return token.kind == TextToken::Kind::Number || isTruth(token) || token.is("inf") || token.is("nan") ||
           token.spelling.starts_with(nanWithBits);
}

bool isFractional(const TextToken& token)
{
    return !isTruth(token) && token.spelling.find_first_not_of("+-0123456789") != std::string_view::npos;
}

template <typename T, typename... Base>
std::optional<T> fromWholeText(std::string_view text, Base... base)
{
    T value{};
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base...);
    return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

template <typename T>
std::optional<T> elementFromText(std::string_view text)
{
    if (text == "true" || text == "false")
        return static_cast<T>(text == "true");
    if constexpr (std::is_same_v<T, bool>) {
        return text == "0" || text == "1" ? std::optional(text == "1") : std::nullopt;
    } else {
        if constexpr (std::is_floating_point_v<T>) {
            using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
            text.remove_prefix(text.starts_with("+nan") ? 1 : 0);
            if (text.starts_with(nanWithBits)) {
                const T value = std::bit_cast<T>(fromWholeText<Bits>(text.substr(nanWithBits.size()), 16).value_or(0));
                return std::isnan(value) ? std::optional(value) : std::nullopt;
            }
        }
        return fromWholeText<T>(text.substr(text.starts_with('+') ? 1 : 0));
    }
}

template <typename T>
T elementOf(const TextLexer& lexer, const TextToken& token)
{
    const std::optional<T> value = elementFromText<T>(token.spelling);
    if (!value)
        lexer.failAt(token,
                     fmt::format("'{}' is no value of type {}", token.spelling, traitsOf(dtypeOf<T>()).shortName));
    return *value;
}

/// As it is held. A float is yet to be rounded.
template <typename T>
T narrowElementOf(const TextLexer& lexer, const TextToken& token, DType dtype)
{
    std::optional<T> value;
    if (dtype == DType::UInt64) {
        if (const auto bits = elementFromText<std::uint64_t>(token.spelling))
            value = static_cast<T>(*bits);
    } else if (value = elementFromText<T>(token.spelling); value) {
        const auto number = static_cast<double>(*value);
        const bool fits = isHalf(dtype) ? std::isinf(Tensor::full(dtype, {}, number).item()) == std::isinf(number)
                                        : number >= traitsOf(dtype).lowest && number <= traitsOf(dtype).largest;
        value = fits ? value : std::nullopt;
    }
    if (!value)
        lexer.failAt(token, fmt::format("'{}' is no value of type {}", token.spelling, traitsOf(dtype).shortName));
    return *value;
}

TextToken expectElement(TextLexer& lexer)
{
    if (!isElement(lexer.peek()))
        lexer.failExpecting("a number");
    return lexer.next();
}

std::int64_t readSize(TextLexer& lexer)
{
    if (lexer.peek().spelling.starts_with('-'))
        lexer.failExpecting("a size that is not negative");
    return elementOf<std::int64_t>(lexer, lexer.expect(TextToken::Kind::Number, "a size"));
}

Dim readDim(TextLexer& lexer)
{
    if (lexer.accept("?"))
        return {};
    if (!lexer.peek().isWordOrString())
        return {readSize(lexer)};
    Dim dim{std::nullopt, lexer.textOf(lexer.next())};
    if (lexer.accept("="))
        dim.size = readSize(lexer);
    return dim;
}

Stride readStride(TextLexer& lexer)
{
    Stride place;
    lexer.expect("(");
    if (!lexer.accept("?"))
        place.dimension = readSmallInteger(lexer);
    lexer.expect(",");
    if (lexer.peek().is("T") || lexer.peek().is("F"))
        place.contiguous = lexer.next().is("T");
    else if (!lexer.accept("?"))
        lexer.failExpecting("T, F or ?");
    lexer.expect(",");
    if (!lexer.accept("?"))
        place.stride = elementOf<std::int64_t>(lexer, expectElement(lexer));
    lexer.expect(")");
    return place;
}

Type readTensorType(TextLexer& lexer)
{
    Type type{Type::Kind::Tensor, parseDType(lexer.peek().spelling)};
    if (!type.dtype && !lexer.peek().is("?"))
        lexer.failExpecting("a type (f32, f64, f16, bf16, i8 to i64, u8 to u64, c64, c128, bool, list or ?)");
    lexer.next();
    if (!lexer.accept("[")) {
        type.kind = type.dtype ? Type::Kind::Tensor : Type::Kind::Unknown;
    } else if (lexer.accept("...")) {
        lexer.expect("]");
    } else {
        std::vector<Dim>& dims = type.shape.emplace();
        lexer.readItems("]", [&] { dims.push_back(readDim(lexer)); });
    }
    if (lexer.accept("strides")) {
        lexer.expect("[");
        std::vector<Stride>& places = type.strides.entries.emplace();
        while (!lexer.accept("]"))
            places.push_back(readStride(lexer));
    }
    return type;
}

/// Gathers the elements of an element or of nested lists, and returns their shape.
Dims readNested(TextLexer& lexer, std::vector<TextToken>& elements, int depth)
{
    lexer.requireDepth(depth);
    if (!lexer.accept("[")) {
        elements.push_back(expectElement(lexer));
        return {};
    }
    Dims sizes;
    std::int64_t count = 0;
    lexer.readItems("]", [&] {
        const TextToken start = lexer.peek();
        const Dims itemSizes = readNested(lexer, elements, depth + 1);
        if (count++ > 0 && itemSizes != sizes)
            lexer.failAt(start, "this row differs in shape from the one before");
        sizes = itemSizes;
    });
    sizes.insert(sizes.begin(), count);
    return sizes;
}

/// One element stands for all.
void requireElementCount(DimsRef sizes, std::int64_t given)
{
    if (given != 1 && given != elementCount(sizes))
        fail("shape {} has {} elements, but {} are given", formatDims(sizes), elementCount(sizes), given);
}

Tensor tensorOfTokens(const TextLexer& lexer, const TextToken& start, DType dtype, const Dims& sizes,
                      const std::vector<TextToken>& elements)
{
    if (isComplex(dtype))
        return tensorOfTokens(lexer, start, realTypeOf(dtype), sizes, elements).converted(dtype);
    Tensor tensor;
    try {
        requireElementCount(sizes, std::ssize(elements));
        tensor = Tensor::uninitialized(heldAs(dtype), sizes);
    } catch (const Error& error) {
        lexer.failAt(start, error.what());
    }
    visitDType(dtype, [&]<typename T>(T) {
        const auto convert = [&](const TextToken& token) {
            return isNarrow(dtype) ? narrowElementOf<T>(lexer, token, dtype) : elementOf<T>(lexer, token);
        };
        if (elements.size() == 1)
            std::ranges::fill(tensor.writable<T>(), convert(elements[0]));
        else
            std::ranges::transform(elements, tensor.writable<T>().begin(), convert);
    });
    return tensor.converted(dtype);
}

/// Gathers both parts of `1.5-2j`, `2j` or `1.5`.
void readComplexElement(TextLexer& lexer, std::vector<TextToken>& parts)
{
    TextToken real = expectElement(lexer);
    TextToken imaginary{real.kind, "0j"};
    if (real.spelling.ends_with('j'))
        imaginary = std::exchange(real, {real.kind, "0"});
    else if (lexer.peek().kind == TextToken::Kind::Number && lexer.peek().spelling.ends_with('j'))
        imaginary = lexer.next();
    imaginary.spelling.remove_suffix(1);
    parts.insert(parts.end(), {real, imaginary});
}

Tensor readComplexElements(TextLexer& lexer, const TextToken& start, DType dtype, const Dims& sizes)
{
    std::vector<TextToken> parts;
    lexer.readItems("}", [&] { readComplexElement(lexer, parts); });
    const std::int64_t count = std::ssize(parts) / 2;
    const Tensor given = tensorOfTokens(lexer, start, realTypeOf(dtype), {count, 2}, parts).asComplex();
    try {
        requireElementCount(sizes, count);
        return count == 1 ? given.reshaped({}).broadcastTo(sizes).contiguous() : given.reshaped(sizes);
    } catch (const Error& error) {
        lexer.failAt(start, error.what());
    }
}

Tensor readTypedTensor(TextLexer& lexer, DType dtype, const ElisionFiller& fill)
{
    const TextToken start = lexer.next();
    Dims sizes;
    if (lexer.accept("["))
        lexer.readItems("]", [&] { sizes.push_back(readSize(lexer)); });
    lexer.expect("{");
    if (lexer.peek().is("...")) {
        Tensor elided = fill ? fill(dtype, sizes) : Tensor();
        if (!elided.defined())
            lexer.failAt(lexer.peek(), "the elements of this tensor were left out when the text was printed");
        lexer.next();
        lexer.expect("}");
        return elided;
    }
    if (isComplex(dtype))
        return readComplexElements(lexer, start, dtype, sizes);
    std::vector<TextToken> elements;
    lexer.readItems("}", [&] { elements.push_back(expectElement(lexer)); });
    return tensorOfTokens(lexer, start, dtype, sizes, elements);
}

Attribute readNumbers(TextLexer& lexer)
{
    const TextToken start = lexer.peek();
    bool areFloats = lexer.accept("floats");
    std::vector<TextToken> elements;
    const Dims sizes = readNested(lexer, elements, 0);
    if (sizes.size() > 1)
        lexer.failAt(start, "an attribute's list is flat; write a tensor, such as f32[2,2]{1, 2, 3, 4}");
    areFloats = areFloats || std::ranges::any_of(elements, isFractional);
    const Tensor numbers = tensorOfTokens(lexer, start, areFloats ? DType::Float64 : DType::Int64, sizes, elements);
    if (sizes.empty())
        return areFloats ? Attribute(numbers.item()) : Attribute(numbers.toInts()[0]);
    return areFloats ? Attribute(numbers.toDoubles()) : Attribute(numbers.toInts());
}

template <typename Read>
auto parseWhole(std::string_view text, Read read)
{
    TextLexer lexer(text, "<text>");
    auto term = read(lexer);
    lexer.expect(TextToken::Kind::End, "nothing more");
    return term;
}

} // namespace

int readSmallInteger(TextLexer& lexer)
{
    return elementOf<std::int32_t>(lexer, lexer.expect(TextToken::Kind::Number, "a whole number"));
}

Type readType(TextLexer& lexer)
{
    if (!lexer.accept("list"))
        return readTensorType(lexer);
    if (!lexer.accept("<"))
        return Type::listOf({});
    const Type element = readTensorType(lexer);
    lexer.expect(">");
    return Type::listOf(element);
}

bool startsTensor(const TextToken& token)
{
    return isElement(token) || token.is("[") || parseDType(token.spelling);
}

Tensor readTensor(TextLexer& lexer, std::optional<DType> dtype, const ElisionFiller& fill)
{
    const TextToken start = lexer.peek();
    if (const std::optional<DType> written = parseDType(start.spelling))
        return readTypedTensor(lexer, *written, fill);
    std::vector<TextToken> elements;
    const Dims sizes = readNested(lexer, elements, 0);
    DType implied = std::ranges::any_of(elements, isFractional) ? DType::Float32 : DType::Int64;
    if (!elements.empty() && std::ranges::all_of(elements, isTruth))
        implied = DType::Bool;
    return tensorOfTokens(lexer, start, dtype.value_or(implied), sizes, elements);
}

Attribute readAttribute(TextLexer& lexer, const ElisionFiller& fill)
{
    const TextToken start = lexer.peek();
    const bool opensElements = lexer.peekSecond().is("[") || lexer.peekSecond().is("{");
    if (opensElements && parseDType(start.spelling))
        return readTensor(lexer, {}, fill);
    if (isElement(start) || start.is("[") || (opensElements && start.is("floats")))
        return readNumbers(lexer);
    return lexer.expectWord("a number, a string, a list or a tensor");
}

Attribute parseAttribute(std::string_view text)
{
    return parseWhole(text, [](TextLexer& lexer) { return readAttribute(lexer); });
}

Tensor parseTensor(std::string_view text, std::optional<DType> dtype)
{
    return parseWhole(text, [&](TextLexer& lexer) { return readTensor(lexer, dtype); });
}

Type parseType(std::string_view text)
{
    return parseWhole(text, readType);
}

} // namespace backstep
