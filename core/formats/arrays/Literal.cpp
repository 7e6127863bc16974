#include "core/formats/arrays/Literal.h"

#include "core/base/Ascii.h"
#include "core/base/Error.h"

#include <charconv>

namespace backstep {
namespace {

constexpr std::string_view blanks = " \t\r\n";

template <typename T>
std::optional<TypedNumber> parseWholly(std::string_view text)
{
    T value{};
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    return error == std::errc() && end == text.end() ? std::optional<TypedNumber>(value) : std::nullopt;
}

/// The texts of both parts of "1.5-2j" or "2j".
std::pair<std::string_view, std::string_view> partsOfComplex(std::string_view word)
{
    word.remove_suffix(1);
    std::size_t sign = word.find_last_of("+-");
    while (sign != std::string_view::npos && sign > 0 && lowerLetter(word[sign - 1]) == 'e')
        sign = word.find_last_of("+-", sign - 1);
    if (sign == std::string_view::npos || sign == 0)
        return {"0", word};
    return {word.substr(0, sign), word.substr(sign)};
}

class LiteralParser {
public:
    explicit LiteralParser(std::string_view text) : m_rest(trimmed(text)) {}

    Tensor parse()
    {
        const Dims sizes = parseItem(0);
        if (!m_rest.empty())
            fail("'{}' follows the value; write lists in brackets, as [1,2], and decimals as 1.5", m_rest);
        return m_imaginaryParts.empty() ? tensorOfNumbers(m_numbers, sizes) : complexTensor(sizes);
    }

private:
    static constexpr int maxRank = 32;

    bool accept(char character)
    {
        if (!m_rest.starts_with(character))
            return false;
        m_rest = trimmed(m_rest.substr(1));
        return true;
    }

    /// Returns its shape.
    Dims parseItem(int depth)
    {
        if (depth > maxRank)
            fail("lists are nested more than {} deep", maxRank);
        if (accept('['))
            return parseList(']', depth);
        if (!accept('(')) {
            takeNumber();
            return {};
        }
        // Python prints a complex number in parentheses.
        const bool isOneNumber = nextWord().ends_with('j') && m_rest.substr(nextWord().size()).starts_with(')');
        const Dims sizes = parseList(')', depth);
        return isOneNumber ? Dims() : sizes;
    }

    std::string_view nextWord() const { return m_rest.substr(0, m_rest.find_first_of(",]) \t\r\n")); }

    void takeNumber()
    {
        const std::string_view word = nextWord();
        const auto numberIn = [&](std::string_view text) {
            const std::optional<TypedNumber> number = parseNumber(text);
            if (!number)
                fail("'{}' is not a number", word);
            return *number;
        };
        if (word.ends_with('j')) {
            const auto [real, imaginary] = partsOfComplex(word);
            m_imaginaryParts.resize(m_numbers.size(), 0.0);
            m_imaginaryParts.push_back(numberIn(imaginary));
            m_numbers.push_back(numberIn(real));
        } else {
            m_numbers.push_back(numberIn(word));
        }
        m_rest = trimmed(m_rest.substr(word.size()));
    }

    Tensor complexTensor(Dims sizes)
    {
        m_imaginaryParts.resize(m_numbers.size(), 0.0);
        std::vector<TypedNumber> parts;
        for (std::size_t index = 0; index < m_numbers.size(); ++index)
            parts.insert(parts.end(), {m_numbers[index], m_imaginaryParts[index]});
        sizes.push_back(2);
        return tensorOfNumbers(parts, sizes).converted(DType::Float64).asComplex();
    }

    Dims parseList(char close, int depth)
    {
        Dims itemSizes;
        std::int64_t count = 0;
        for (; !accept(close); ++count) {
            if (m_rest.empty())
                fail("a '{}' is missing", close);
            const Dims sizes = parseItem(depth + 1);
            if (count > 0 && sizes != itemSizes)
                fail("the rows differ in shape: {} and {}", formatDims(itemSizes), formatDims(sizes));
            itemSizes = sizes;
            // Optional, since NumPy prints none.
            accept(',');
        }
        itemSizes.insert(itemSizes.begin(), count);
        return itemSizes;
    }

    std::string_view m_rest;
    std::vector<TypedNumber> m_numbers;
    /// Up to the latest complex number.
    std::vector<TypedNumber> m_imaginaryParts;
};

} // namespace

std::string_view trimmed(std::string_view text)
{
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::optional<TypedNumber> parseNumber(std::string_view text)
{
    if (equalsIgnoringCase(text, "true") || equalsIgnoringCase(text, "false"))
        return equalsIgnoringCase(text, "true");
    if (text.starts_with('+') && !text.starts_with("+-"))
        text.remove_prefix(1);
    const std::optional<TypedNumber> integer = text == "-0" ? std::nullopt : parseWholly<std::int64_t>(text);
    if (integer)
        return integer;
    const std::optional<TypedNumber> large = parseWholly<std::uint64_t>(text);
    return large ? large : parseWholly<double>(text);
}

Tensor tensorOfNumbers(const std::vector<TypedNumber>& numbers, const Dims& sizes)
{
    const auto holds = [&]<typename T>(T) {
        return std::ranges::any_of(numbers, [](const TypedNumber& each) { return std::holds_alternative<T>(each); });
    };
    DType dtype = holds(std::int64_t{}) ? DType::Int64 : DType::Bool;
    const auto isNegative = [](const TypedNumber& each) {
        return std::holds_alternative<std::int64_t>(each) && std::get<std::int64_t>(each) < 0;
    };
    if (holds(std::uint64_t{}))
        dtype = std::ranges::any_of(numbers, isNegative) ? DType::Float64 : DType::UInt64;
    if (numbers.empty() || holds(double{}))
        dtype = DType::Float64;
    Tensor tensor = Tensor::uninitialized(dtype, sizes);
    assert(tensor.count() == std::ssize(numbers));
    visitDType(dtype, [&]<typename T>(T) {
        std::ranges::transform(numbers, tensor.writable<T>().begin(), [](const TypedNumber& number) {
            return std::visit([](auto value) { return static_cast<T>(value); }, number);
        });
    });
    return tensor;
}

Tensor parseLiteral(std::string_view text)
{
    return LiteralParser(text).parse();
}

} // namespace backstep
