#include "core/formats/jax/Table.h"

#include <limits>

namespace backstep::jax {
namespace {

Value* multiplied(const Source& jax)
{
    Values factors = jax.broadcastingInputs();
    for (int position = 0; position < countOf(factors); ++position)
        factors[position] = jax.cast(factors[position], jax.type(position).dtype, jax.resultType().dtype);
    return jax("mul", factors);
}

/// XLA divides an integer by 0 too: the quotient has all bits set, and the remainder is the dividend.
Value* dividedOrRemainder(const Source& jax, bool isRemainder)
{
    const Values in = jax.broadcastingInputs();
    const auto divided = [&](Value* divisor) {
        return isRemainder ? jax("mod", {in.at(0), divisor}, {{"fmod", 1}})
                           : jax.inItsConvention("div", {in.at(0), divisor});
    };
    const Tensor* literal = in.at(1)->literal();
    if (isFloat(jax.type().dtype) || (literal && literal->rank() == 0 && literal->item() != 0))
        return divided(in[1]);
    Value* isZero = jax("equal", {in[1], jax.number(0)});
    Value* ordinary = divided(jax("where", {isZero, jax.number(1), in[1]}));
    return jax("where", {isZero, isRemainder ? in[0] : jax("bitwise_not", {jax.number(0)}), ordinary});
}

Value* raisedTo(const Source& jax, std::int64_t exponent)
{
    if (exponent == 0)
        return jax.expand(jax.number(1), jax.resultType().sizes);
    // `pow` goes by way of a logarithm for complex numbers, which has no value at 0.
    if (exponent == 2 && isComplex(jax.type().dtype))
        return jax("mul", {jax.input(), jax.input()});
    return jax("pow", {jax.input(), jax.number(static_cast<double>(exponent))});
}

Value* cubeRoot(const Source& jax)
{
    return jax("mul", {jax("sign", {jax.input()}), jax("pow", {jax("abs", {jax.input()}), jax.number(1.0 / 3)})});
}

Value* roundedToWhole(const Source& jax)
{
    Value* x = jax.input();
    Value* even = jax.inItsConvention("round", {x});
    if (jax.text("rounding_method") == "to_nearest_even")
        return even;
    Value* half = jax.number(0.5);
    Value* away = jax("add", {x, jax("mul", {jax("sign", {x}), half})});
    return jax("detach", {jax("where", {jax("equal", {jax("abs", {jax("sub", {x, even})}), half}), away, even})});
}

Value* selectedCase(const Source& jax)
{
    const Values in = jax.broadcastingInputs();
    if (jax.type().dtype == DType::Bool && in.size() == 3)
        return jax("where", {in[0], in[2], in[1]});
    Value* chosen = jax.input(1);
    for (int index = 1; index + 1 < countOf(in); ++index)
        chosen = jax("where",
                     {jax("greater_or_equal", {in[0], jax.number(index, jax.type().dtype)}), in[index + 1], chosen});
    return chosen;
}

Value* isFiniteNumber(const Source& jax)
{
    return jax("less",
               {jax("abs", {jax.input()}), jax.number(std::numeric_limits<double>::infinity(), jax.type().dtype)});
}

/// In the order that sorting uses, where NaN is above all numbers.
Value* isBelowInTotalOrder(const Source& jax, Value* a, Value* b)
{
    Value* less = jax("less", {a, b});
    if (!isFloat(jax.type().dtype))
        return less;
    return jax("or", {less, jax("and", {jax("is_nan", {b}), jax("not", {jax("is_nan", {a})})})});
}

/// Our shift to the right keeps the sign of a signed dtype, so the bits are read as the dtype that shifts as wanted.
Value* shiftedRight(const Source& jax, DTypeTraits::Kind kind)
{
    const DType own = jax.type().dtype;
    const auto isWanted = [&](const DTypeTraits& traits) {
        return traits.kind == kind && traits.packedSize == traitsOf(own).packedSize;
    };
    const DType shifted = std::ranges::find_if(dtypeTraits, isWanted)->dtype;
    const Values operands{jax.cast(jax.input(0), own, shifted), jax.cast(jax.input(1), own, shifted)};
    return jax.cast(jax("bit_shift", operands, {{"direction", "RIGHT"}}), shifted, own);
}

/// (-1)^(n + 1) n! zeta(n + 1, x), but for n = 0.
Value* polygammaOfOrder(const Source& jax)
{
    Value* order = jax.input(0);
    Value* next = jax("add", {order, jax.number(1)});
    Value* factor = jax("mul", {jax("pow", {jax.number(-1), next}), jax("exp", {jax("lgamma", {next})})});
    Value* higher = jax("mul", {factor, jax("zeta", {next, jax.input(1)})});
    return jax("where", {jax("equal", {order, jax.number(0)}), jax("digamma", {jax.input(1)}), higher});
}

void addSpecialFunctions(Table& table)
{
    for (const char* name : {"digamma", "erf", "erfc", "igamma", "lgamma", "zeta"})
        table.addElementwise(name, name);
    table.addElementwise("erf_inv", "erfinv");
    table.add("igammac", [](const Source& jax) { return jax("igamma", jax.broadcastingInputs(), {{"upper", 1}}); });
    table.add("polygamma", polygammaOfOrder);
    for (const int order : {0, 1}) {
        table.add(fmt::format("bessel_i{}e", order), [order](const Source& jax) {
            return jax("bessel", {jax.input()}, {{"kind", "i"}, {"order", order}, {"scaled", 1}});
        });
    }
}

void addComparisons(Table& table)
{
    table.addElementwise("eq", "equal");
    table.addElementwise("lt", "less");
    table.addElementwise("le", "less_or_equal");
    table.addElementwise("gt", "greater");
    table.addElementwise("ge", "greater_or_equal");
    table.add("ne", [](const Source& jax) { return jax("not", {jax("equal", jax.broadcastingInputs())}); });
    table.add("is_finite", isFiniteNumber);
    table.add("lt_to", [](const Source& jax) { return isBelowInTotalOrder(jax, jax.input(0), jax.input(1)); });
    table.add("le_to",
              [](const Source& jax) { return jax("not", {isBelowInTotalOrder(jax, jax.input(1), jax.input(0))}); });
    table.add("eq_to", [](const Source& jax) {
        return jax("equal", {isBelowInTotalOrder(jax, jax.input(0), jax.input(1)),
                             isBelowInTotalOrder(jax, jax.input(1), jax.input(0))});
    });
    table.add("select_n", selectedCase);
}

void addBitwise(Table& table)
{
    for (const char* name : {"and", "or", "xor", "not"}) {
        table.add(name, [name](const Source& jax) {
            return jax(jax.type().dtype == DType::Bool ? name : std::string("bitwise_") + name,
                       jax.broadcastingInputs());
        });
    }
    table.add("shift_left",
              [](const Source& jax) { return jax("bit_shift", jax.broadcastingInputs(), {{"direction", "LEFT"}}); });
    table.add("shift_right_logical", [](const Source& jax) { return shiftedRight(jax, DTypeTraits::Kind::Unsigned); });
    table.add("shift_right_arithmetic", [](const Source& jax) { return shiftedRight(jax, DTypeTraits::Kind::Signed); });
}

} // namespace

void addElementwise(Table& table)
{
    for (const char* name :
         {"abs",  "acos", "acosh", "add",   "asin",  "asinh", "atan", "atan2", "atanh", "ceil", "complex",
          "conj", "cos",  "cosh",  "exp",   "expm1", "floor", "imag", "log",   "log1p", "max",  "min",
          "neg",  "pow",  "real",  "rsqrt", "sign",  "sin",   "sinh", "sqrt",  "sub",   "tan",  "tanh"})
        table.addElementwise(name, name);
    table.addElementwise("add_any", "add");
    table.addElementwise("logistic", "sigmoid");
    table.addElementwise("nextafter", "next_after");
    table.add("mul", multiplied);
    table.add("div", [](const Source& jax) { return dividedOrRemainder(jax, false); });
    table.add("rem", [](const Source& jax) { return dividedOrRemainder(jax, true); });
    table.add("integer_pow", [](const Source& jax) { return raisedTo(jax, jax.integer("y")); });
    table.add("square", [](const Source& jax) { return raisedTo(jax, 2); });
    table.add("exp2", [](const Source& jax) { return jax("pow", {jax.number(2), jax.input()}); });
    table.add("cbrt", cubeRoot);
    table.add("round", roundedToWhole);
    table.add("clamp", [](const Source& jax) {
        const Values in = jax.broadcastingInputs();
        return jax.inItsConvention("clip", {in.at(1), in.at(0), in.at(2)});
    });
    addSpecialFunctions(table);
    addComparisons(table);
    addBitwise(table);
}

} // namespace backstep::jax
