#include "core/formats/jax/Table.h"

namespace backstep::jax {
namespace {

/// `x` has `sizes`, and `axes` says where those lie in the result.
Value* broadcastAlong(const Source& jax, Value* x, const Dims& sizes, const Dims& axes)
{
    const Dims& wanted = jax.resultType().sizes;
    Dims aligned(wanted.size(), 1);
    for (int axis = 0; axis < countOf(axes); ++axis)
        aligned.at(axes[axis]) = sizes.at(axis);
    const Dims added = otherAxes(countOf(wanted), axes);
    const bool addsOnlyInFront = added.empty() || added.back() < countOf(added);
    Value* unsqueezed =
        added.empty() || (addsOnlyInFront && aligned != wanted) ? x : jax("unsqueeze", {x, jax.list(added)});
    Value* result = aligned == wanted ? unsqueezed : jax.expand(unsqueezed, wanted);
    if (result != x)
        jax.lowering().noteBroadcast(result, addsOnlyInFront ? Lowering::Unbroadcast{x, sizes}
                                                             : Lowering::Unbroadcast{unsqueezed, aligned});
    return result;
}

Value* counting(const Source& jax)
{
    const std::int64_t axis = jax.integer("dimension");
    const std::int64_t count = jax.resultType().sizes.at(axis);
    Value* range = jax("range", {jax.whole(0), jax.whole(count), jax.whole(1)});
    return broadcastAlong(jax, jax.cast(range, DType::Int64, jax.resultType().dtype), {count}, {axis});
}

Value* reshaped(const Source& jax)
{
    const Dims order = jax.integers("dimensions");
    const Dims& sizes = jax.type().sizes;
    return jax.reshape(jax.transpose(jax.input(), order), order.empty() ? sizes : picked(sizes, order),
                       jax.resultType().sizes);
}

Value* squeezed(const Source& jax)
{
    const Dims axes = jax.integers("dimensions");
    return axes.empty() ? jax.input() : jax("squeeze", {jax.input(), jax.list(axes)});
}

Value* stackedAlongAxis(const Source& jax)
{
    Values parts = jax.inputs();
    for (Value*& part : parts)
        part = jax("unsqueeze", {part, jax.list({jax.integer("axis")})});
    return jax("concat", parts, {{"axis", jax.integer("axis")}});
}

Values unstacked(const Source& jax)
{
    Values parts;
    for (int index = 0; index < countOf(jax.equation().results); ++index)
        parts.push_back(jax("gather", {jax.input(), jax.whole(index)}, {{"axis", jax.integer("axis")}}));
    return parts;
}

Values splitBySizes(const Source& jax)
{
    const Values operands{jax.input(), jax.list(jax.integers("sizes"))};
    return jax.node("split", operands, {{"axis", jax.integer("axis")}}, countOf(jax.equation().results))->outputs();
}

Value* padded(const Source& jax)
{
    Dims sizes = jax.type().sizes;
    const auto widths = [&](int entry) { return jax.column("padding_config", entry); };
    return jax.pad(jax.input(0), sizes, jax.input(1), widths(0), widths(1), widths(2));
}

} // namespace

void addShapes(Table& table)
{
    table.add("broadcast_in_dim", [](const Source& jax) {
        return broadcastAlong(jax, jax.input(), jax.type().sizes, jax.integers("broadcast_dimensions"));
    });
    table.add("iota", counting);
    table.add("empty", &Source::zeroResults);
    table.add("empty2", &Source::zeroResults);
    table.add("reshape", reshaped);
    table.add("squeeze", squeezed);
    table.add("transpose", [](const Source& jax) { return jax.transpose(jax.input(), jax.integers("permutation")); });
    table.add("rev", [](const Source& jax) { return jax.flip(jax.input(), jax.integers("dimensions")); });
    table.add("tile", [](const Source& jax) { return jax("tile", {jax.input(), jax.list(jax.integers("reps"))}); });
    table.add("concatenate",
              [](const Source& jax) { return jax("concat", jax.inputs(), {{"axis", jax.integer("dimension")}}); });
    table.add("stack", stackedAlongAxis);
    table.add("unstack", unstacked);
    table.add("split", splitBySizes);
    table.add("pad", padded);
}

} // namespace backstep::jax
