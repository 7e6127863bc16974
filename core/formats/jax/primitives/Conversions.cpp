#include "core/formats/jax/Table.h"

namespace backstep::jax {
namespace {

/// XLA turns NaN into 0, and a number that is out of range into the nearest integer that there is.
Value* saturatedInteger(const Source& jax)
{
    const DType from = jax.type().dtype;
    const DType to = jax.resultType().dtype;
    const DTypeTraits& range = traitsOf(to);
    Value* x = jax.cast(jax.input(), from, heldAs(from));
    const auto number = [&](double value) { return jax.number(value, heldAs(from)); };
    Value* inRange = jax("where", {jax("is_nan", {x}), number(0), jax("max", {x, number(range.lowest)})});
    Value* largest = jax("bitwise_not", {jax.number(range.lowest)});
    return jax("where",
               {jax("greater_or_equal", {x, number(range.largest)}), largest, jax.cast(inRange, heldAs(from), to)});
}

Value* converted(const Source& jax)
{
    const DType from = jax.type().dtype;
    const DType to = jax.resultType().dtype;
    return isRealFloat(from) && isInteger(to) ? saturatedInteger(jax) : jax.cast(jax.input(), from, to);
}

Value* reinterpreted(const Source& jax)
{
    if (jax.type().sizes != jax.resultType().sizes)
        throw Unsupported("dtypes of different widths are not supported");
    return jax("bit_cast", {jax.input()}, {{"to", std::string(dtypeName(jax.resultType().dtype))}});
}

Value* withReducedPrecision(const Source& jax)
{
    static const std::map<Dims, DType> formats{
        {{5, 10}, DType::Float16}, {{8, 7}, DType::BFloat16}, {{8, 23}, DType::Float32}, {{11, 52}, DType::Float64}};
    const auto found = formats.find({jax.integer("exponent_bits"), jax.integer("mantissa_bits")});
    if (found == formats.end())
        throw Unsupported("only the precisions of float16, bfloat16, float32 and float64 are supported");
    const DType own = jax.type().dtype;
    return jax.cast(jax.cast(jax.input(), own, found->second), found->second, own);
}

} // namespace

void addConversions(Table& table)
{
    table.add("convert_element_type", converted);
    table.add("bitcast_convert_type", reinterpreted);
    table.add("reduce_precision", withReducedPrecision);
}

} // namespace backstep::jax
