#include "core/formats/torch/aten/Signature.h"

#include <charconv>

namespace backstep::aten {
namespace {

Symbol parseDefault(std::string_view text)
{
    if (text == "None")
        return {};
    if (text == "True" || text == "False")
        return Symbol::ofBool(text == "True");
    if (text.starts_with('\''))
        return Symbol::ofString(std::string(text.substr(1, text.size() - 2)));
    if (text.starts_with('[')) {
        Symbols items;
        for (const std::string_view item : piecesOf(text.substr(1, text.size() - 2), ','))
            items.push_back(parseDefault(item));
        return Symbol::ofList(items);
    }
    double number = 0;
    std::from_chars(text.begin(), text.end(), number);
    return text.find_first_of(".e") == std::string_view::npos ? Symbol::ofInt(static_cast<std::int64_t>(number))
                                                              : Symbol::ofFloat(number);
}

Signature::Parameter parseParameter(std::string_view word)
{
    Signature::Parameter parameter{.isWithoutEffect = word.starts_with('(')};
    if (parameter.isWithoutEffect)
        word = word.substr(1, word.size() - 2);
    const std::string_view head = word.substr(0, word.find('='));
    if (head.size() < word.size())
        parameter.byDefault = parseDefault(word.substr(head.size() + 1));
    parameter.name = head.substr(0, head.find(':'));
    if (parameter.name.size() < head.size())
        parameter.kinds = head.substr(parameter.name.size() + 1);
    else if (parameter.name == "self" || parameter.name == "input")
        parameter.kinds = "t";
    if (!parameter.kinds.empty() && parameter.byDefault && parameter.byDefault->isNone())
        parameter.kinds += '-';
    return parameter;
}

bool isOfKind(const Symbol& symbol, char letter)
{
    switch (letter) {
    case 't': return symbol.isTensor();
    case 'n': return symbol.isNumber() || symbol.isComplexNumber;
    case 'r': return symbol.isNumber();
    case 'i': return symbol.kind == Symbol::Kind::Int;
    case 'b': return symbol.kind == Symbol::Kind::Bool;
    case 's': return symbol.kind == Symbol::Kind::String;
    case 'l': return symbol.isSequence();
    default: return symbol.isNone();
    }
}

/// A list of equal numbers counts as that number, as it does for `int[2] stride=1`.
bool equalsDefault(const Symbol& given, const Symbol& byDefault)
{
    if (given.hasItems() && byDefault.isNumber())
        return std::ranges::all_of(given.items, [&](const Symbol& item) { return equalsDefault(item, byDefault); });
    if (given.isNumber() && byDefault.isNumber())
        return given.isConstant() && given.asReal() == byDefault.asReal();
    return given.kind == byDefault.kind && given.toString() == byDefault.toString();
}

/// Axes and sizes within this can be added and multiplied by small numbers, and not overflow.
bool isBeyondAnySize(std::int64_t number)
{
    constexpr std::int64_t largest = std::int64_t{1} << 48;
    return number < -largest || number > largest;
}

} // namespace

std::vector<std::string_view> piecesOf(std::string_view text, char separator)
{
    std::vector<std::string_view> pieces;
    while (!text.empty()) {
        pieces.push_back(text.substr(0, text.find(separator)));
        text.remove_prefix(std::min(text.size(), pieces.back().size() + 1));
    }
    return pieces;
}

Signature::Signature(std::string_view text)
{
    for (const std::string_view word : piecesOf(text, ' ')) {
        const std::string_view words =
            word == "FACTORY" ? "dtype:i=None layout=None (device=None) (pin_memory=None)" : word;
        std::ranges::transform(piecesOf(words, ' '), std::back_inserter(m_parameters), parseParameter);
    }
}

std::optional<Symbols> Signature::bind(const Invocation& invocation) const
{
    Symbols values;
    std::size_t keywordsTaken = 0;
    const bool hasParameterSelf = std::ranges::count(m_parameters, "self", &Parameter::name) > 0;
    for (const Parameter& parameter : m_parameters) {
        // The variants of one operator do not agree on what to call their first tensor.
        const auto isNamed = [&](const auto& given) {
            return given.first == parameter.name || (values.empty() && given.first == "self" && !hasParameterSelf);
        };
        const auto keyword = std::ranges::find_if(invocation.keywords, isNamed);
        if (values.size() < invocation.positional.size()) {
            values.push_back(invocation.positional[values.size()]);
        } else if (keyword != invocation.keywords.end()) {
            values.push_back(keyword->second);
            ++keywordsTaken;
        } else if (parameter.byDefault) {
            values.push_back(*parameter.byDefault);
        } else {
            return std::nullopt;
        }
        const auto fits = [&](char letter) { return isOfKind(values.back(), letter); };
        if (!parameter.kinds.empty() && std::ranges::none_of(parameter.kinds, fits))
            return std::nullopt;
    }
    const bool takesAll = invocation.positional.size() <= values.size() && keywordsTaken == invocation.keywords.size();
    return takesAll ? std::optional(values) : std::nullopt;
}

Arguments::Arguments(const Builder& builder, const Signature& signature, Symbols values)
    : Emitter(builder), m_signature(signature), m_values(std::move(values)), m_isRead(m_values.size())
{
}

int Arguments::positionOf(std::string_view name) const
{
    const auto& parameters = m_signature.parameters();
    return static_cast<int>(std::ranges::find(parameters, name, &Signature::Parameter::name) - parameters.begin());
}

const Symbol& Arguments::at(int position) const
{
    m_isRead.at(position) = true;
    return m_values[position];
}

const Symbol& Arguments::operator[](std::string_view name) const
{
    return at(positionOf(name));
}

bool Arguments::has(std::string_view name) const
{
    const int position = positionOf(name);
    return position < countOf(m_values) && !m_values[position].isNone();
}

void Arguments::refuseValueOf(std::string_view name) const
{
    const Symbol& given = (*this)[name];
    if (given.isComplexNumber)
        refuse("a complex {} is not supported", name);
    if (given.isConstant())
        refuse("{} = {} is not supported", name, given.toString());
    refuse("a value for {} that the run decides is not supported", name);
}

std::int64_t Arguments::integer(std::string_view name) const
{
    const std::int64_t number = anyInteger(name);
    if (isBeyondAnySize(number))
        refuseValueOf(name);
    return number;
}

std::int64_t Arguments::anyInteger(std::string_view name) const
{
    const std::optional<std::int64_t> known = knownInteger((*this)[name]);
    if (!known)
        refuseValueOf(name);
    return *known;
}

double Arguments::real(std::string_view name) const
{
    const Symbol& given = (*this)[name];
    if (!given.isNumber() || !given.isConstant())
        refuseValueOf(name);
    return given.asReal();
}

const std::string& Arguments::text(std::string_view name) const
{
    const Symbol& given = (*this)[name];
    if (given.kind != Symbol::Kind::String)
        refuseValueOf(name);
    return given.text;
}

Dims Arguments::integers(std::string_view name, int count) const
{
    const Symbol list = intList(name);
    if (!list.hasItems() || !list.isConstant())
        refuseValueOf(name);
    Dims numbers;
    std::ranges::transform(list.items, std::back_inserter(numbers), &Symbol::integer);
    if (std::ranges::any_of(numbers, isBeyondAnySize))
        refuseValueOf(name);
    return numbers.size() == 1 ? Dims(count, numbers.front()) : numbers;
}

Symbol Arguments::intList(std::string_view name) const
{
    Symbol given = (*this)[name];
    if (given.kind == Symbol::Kind::Int)
        return listOf({given});
    const auto isInt = [](const Symbol& item) { return item.kind == Symbol::Kind::Int; };
    if (!given.isNone() && given.kind != Symbol::Kind::NumberList &&
        !(given.hasItems() && std::ranges::all_of(given.items, isInt)))
        refuseValueOf(name);
    return given;
}

Symbols Arguments::elements(std::string_view name) const
{
    const Symbol& given = (*this)[name];
    const std::optional<std::int64_t> length = given.isSequence() ? lengthOf(given) : std::nullopt;
    if (!length)
        refuseValueOf(name);
    return unpack(builder(), given, static_cast<int>(*length));
}

void Arguments::refuseUnread() const
{
    for (int position = 1; position < countOf(m_values); ++position) {
        const Signature::Parameter& parameter = m_signature.parameters()[position];
        const Symbol& given = m_values[position];
        const bool isStridedLayout = parameter.name == "layout" && knownInteger(given) == 0;
        if (!m_isRead[position] && !given.isNone() && !parameter.isWithoutEffect && !isStridedLayout &&
            !(parameter.byDefault && equalsDefault(given, *parameter.byDefault)))
            refuseValueOf(parameter.name);
    }
}

} // namespace backstep::aten
