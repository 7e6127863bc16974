#include "core/formats/torch/script/Symbols.h"

#include <bit>

namespace backstep::script {
namespace {

std::size_t weightOf(const Symbol& symbol, int depth)
{
    constexpr int deepest = 32;
    if (depth > deepest)
        throw Exhausted("its values are nested too deeply");
    std::size_t weight = 1 + symbol.text.size();
    for (const Symbol& item : symbol.items)
        weight += weightOf(item, depth + 1);
    return weight;
}

} // namespace

Symbol special(Special kind, std::string text)
{
    return {.kind = Symbol::Kind::Other, .integer = static_cast<std::int64_t>(kind), .text = std::move(text)};
}

bool is(const Symbol& symbol, Special kind)
{
    return symbol.kind == Symbol::Kind::Other && symbol.integer == static_cast<std::int64_t>(kind);
}

Symbol maybe(Symbol isPresent, Symbol payload)
{
    Symbol result = special(Special::Maybe);
    result.items = {std::move(isPresent), std::move(payload)};
    return result;
}

bool identical(const Symbol& left, const Symbol& right)
{
    return left.kind == right.kind && left.tag == right.tag && left.value == right.value &&
           left.integer == right.integer &&
           std::bit_cast<std::uint64_t>(left.real) == std::bit_cast<std::uint64_t>(right.real) &&
           left.text == right.text && std::ranges::equal(left.items, right.items, identical);
}

std::string describe(const Symbol& symbol)
{
    constexpr std::string_view names[] = {"None",     "a bool",  "an int",   "a float",           "a string",
                                          "a list",   "a tuple", "a tensor", "a list of numbers", "a list of tensors",
                                          "an object"};
    return std::string(is(symbol, Special::Undefined) ? "an unset value" : names[static_cast<int>(symbol.kind)]);
}

void requireModestSize(const Symbol& symbol)
{
    constexpr std::size_t heaviest = 200'000;
    if (weightOf(symbol, 0) > heaviest)
        throw Exhausted("a list, a tuple or a string in it is too large");
}

} // namespace backstep::script
