#include "core/base/Fault.h"
#include "core/ops/Checks.h"
#include "core/ops/Composites.h"
#include "core/ops/Operands.h"

namespace backstep::ops {
namespace {

Expr literal(const Call& call)
{
    return constant(call.trace(), call.tensor("value"));
}

Expr constantOfShape(const Call& call)
{
    const Expr value = asScalar(constant(call.trace(), call.tensor("value")), "value");
    return broadcast(value, readIntegers(call.input(0), "shape"));
}

Expr eyeLike(const Call& call)
{
    const Expr x = call.input(0);
    requireRank(x, 2, "x");
    const Expr diagonal = positionsAlong(x, 1) - positionsAlong(x, 0);
    return cast(equal(diagonal, integer(call.trace(), call.integer("k"))), dtypeOr(call, x.dtype()));
}

/// ceil(span / delta), at least 0, as int64. Negative where there is no such number.
Expr stepCount(Expr span, Expr delta)
{
    const Expr isStuck = equal(delta, 0);
    if (isFloat(span.dtype())) {
        const Expr steps = ceil(cast(span, DType::Float64) / cast(delta, DType::Float64));
        return select(isStuck, -1, cast(maximum(steps, scalarLike(steps, 0)), DType::Int64));
    }
    const Expr steps = (span + delta - sign(delta)) / select(isStuck, 1, delta);
    return cast(select(isStuck, -1, maximum(steps, scalarLike(steps, 0))), DType::Int64);
}

Expr range(const Call& call)
{
    const Exprs in = promoted(
        {asScalar(call.input(0), "start"), asScalar(call.input(1), "limit"), asScalar(call.input(2), "delta")});
    const Expr start = detach(in[0]);
    const Expr delta = detach(in[2]);
    const std::int64_t count = readInteger(stepCount(in[1] - start, delta), "count");
    if (count < 0)
        fail("the range has no end: its bounds must be finite, and 'delta' must not be 0");
    if (count == 0 && call.flag(checkedAttribute) && read(!equal(in[1], start)).item() != 0)
        failForOperand("the range from {} to {} steps away from its end", read(start).item(), read(in[1]).item());
    return start + cast(iota(call.trace(), {count}), start.dtype()) * delta;
}

Expr oneHot(const Call& call)
{
    const Expr values = call.input(2);
    requireSizes(values, {2}, "values");
    const std::int64_t depth = readInteger(cast(call.input(1), DType::Int64), "depth");
    if (depth < 1)
        fail("'depth' must be positive, but is {}", depth);
    const int rank = call.input(0).rank() + 1;
    const int axis = normalizeAxis(call.integer("axis"), rank);
    const Expr indices = unsqueeze(cast(call.input(0), DType::Int64), axis);
    const Expr hot = select(indices < 0, indices + integer(call.trace(), depth), indices);
    const Expr isHot = equal(hot, alongAxis(iota(call.trace(), {depth}), axis, rank));
    return select(isHot, slice(values, 0, 1, 1), slice(values, 0, 0, 1));
}

} // namespace

void addCreation(Family family)
{
    family.add(op::Constant, {}, "A literal.", literal).required("value", Tensor::scalar(0.0F)).noGradient();
    family.add("constant_of_shape", {"shape"}, "A tensor filled with one value.", constantOfShape)
        .attribute("value", Tensor::scalar(0.0F))
        .noGradient()
        .kind(OperatorKind::Generator);
    family.add("eye_like", {"x"}, "A matrix of the shape of x, with ones on diagonal k.", eyeLike)
        .optional("dtype", "float32")
        .attribute("k", 0)
        .noGradient()
        .readsOnlyTypeOf("x")
        .kind(OperatorKind::Measure);
    family.add("range", {"start", "limit", "delta"}, "start, start + delta, and so on, up to but without limit.", range)
        .attribute(checkedAttribute, 0)
        .attribute("stash_type", 1)
        .noGradient()
        .kind(OperatorKind::Generator);
    family
        .add("one_hot", {"indices", "depth", "values"}, "values[1] at each index on a new axis, values[0] elsewhere.",
             oneHot)
        .attribute("axis", -1);
}

} // namespace backstep::ops
