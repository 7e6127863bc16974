#include "core/formats/jax/Table.h"

namespace backstep::jax {
namespace {

Value* reducedOverAxes(const Source& jax, const char* op)
{
    const Dims axes = jax.integers("axes");
    return axes.empty() ? jax.input() : jax.inItsConvention(op, {jax.input(), jax.list(axes)}, {{"keepdims", 0}});
}

Value* reducedFlags(const Source& jax, const char* op)
{
    if (jax.type().dtype != DType::Bool)
        throw Unsupported("only booleans are supported");
    return reducedOverAxes(jax, op);
}

Value* extremePosition(const Source& jax, const char* op)
{
    Value* position = jax(op, {jax.input()}, {{"axis", jax.integers("axes").at(0)}, {"keepdims", 0}});
    return jax.cast(position, DType::Int64, jax.resultType().dtype);
}

Value* runningTotal(const Source& jax, const char* op)
{
    return jax(op, {jax.input(), jax.whole(jax.integer("axis"))}, {{"reverse", jax.flag("reverse")}});
}

/// For an operator that runs only forwards.
Value* runningEitherWay(const Source& jax, const char* op)
{
    const Dims flipped = jax.flag("reverse") ? Dims{jax.integer("axis")} : Dims();
    return jax.flip(jax(op, {jax.flip(jax.input(), flipped)}, {{"axis", jax.integer("axis")}}), flipped);
}

/// A stable sort by each key in turn, from the last, orders by all of them.
Values sortedByKeys(const Source& jax)
{
    const Attributes along{{"axis", jax.integer("dimension")}};
    Attributes ascending = along;
    ascending["largest"] = 0;
    Values operands = jax.inputs();
    for (std::int64_t key = jax.integer("num_keys") - 1; key >= 0; --key) {
        const Node* sort = jax.node(
            "top_k", {operands.at(key), jax.whole(jax.type().sizes.at(jax.integer("dimension")))}, ascending, 2);
        for (int position = 0; position < countOf(operands); ++position)
            operands[position] = position == key ? sort->output(0)
                                                 : jax("gather_elements", {operands[position], sort->output(1)}, along);
    }
    return operands;
}

Values bestAlong(const Source& jax, std::int64_t axis, bool isLargest)
{
    const Dims& sizes = jax.resultType().sizes;
    Value* count = jax.whole(sizes[normalizeAxis(axis, countOf(sizes))]);
    const Node* best = jax.node("top_k", {jax.input(), count}, {{"axis", axis}, {"largest", isLargest}}, 2);
    return {best->output(0), jax.cast(best->output(1), DType::Int64, jax.resultType(1).dtype)};
}

} // namespace

void addReductions(Table& table)
{
    for (const char* name : {"reduce_sum", "reduce_prod", "reduce_max", "reduce_min"})
        table.add(name, [name](const Source& jax) { return reducedOverAxes(jax, name); });
    table.add("reduce_or", [](const Source& jax) { return reducedFlags(jax, "reduce_max"); });
    table.add("reduce_and", [](const Source& jax) { return reducedFlags(jax, "reduce_min"); });
    for (const char* name : {"argmax", "argmin"})
        table.add(name, [name](const Source& jax) { return extremePosition(jax, name); });
    for (const char* name : {"cumsum", "cumprod"})
        table.add(name, [name](const Source& jax) { return runningTotal(jax, name); });
    for (const char* name : {"cummax", "cummin"})
        table.add(name, [name](const Source& jax) { return runningEitherWay(jax, name); });
    table.add("cumlogsumexp", [](const Source& jax) { return runningEitherWay(jax, "log_cumsum_exp"); });
    table.add("sort", sortedByKeys);
    table.add("top_k", [](const Source& jax) { return bestAlong(jax, jax.integer("axis"), true); });
    table.add("approx_top_k", [](const Source& jax) {
        return bestAlong(jax, jax.integer("reduction_dimension"), jax.flag("is_max_k"));
    });
}

} // namespace backstep::jax
