#include "core/ops/Composites.h"
#include "core/ops/Operands.h"
#include "core/ops/Scan.h"

namespace backstep::ops {
namespace {

Expr logAddExp(Expr a, Expr b)
{
    const Expr larger = maximum(a, b);
    const Expr y = select(isInf(larger), larger, larger + log1p(exp(-abs(a - b))));
    return withGradient(y, {a, b}, [=](Expr gradient, Expr total) {
        const auto share = [&](Expr term) { return select(isInf(term) & (term < 0), 0, gradient * exp(term - total)); };
        return Exprs{share(a), share(b)};
    });
}

/// As in PyTorch, the gradient is summed in logarithms, once for each sign. So it is NaN where the result is -Inf, even
/// if nothing arrives there.
Expr runningLogSumExp(const Call& call)
{
    const Expr x = call.input(0);
    requireFloat(x, "x");
    const int axis = normalizeAxis(call.integer("axis"), x.rank());
    return withGradientOf(x, scanned(x, axis, logAddExp), [=](Expr gradient, Expr y) {
        const auto positivePart = [&](Expr arriving) {
            const Expr logs = select(arriving > 0, log(select(arriving > 0, arriving, 1)), traitsOf(x.dtype()).lowest);
            return exp(flip(scanned(flip(logs - y, axis), axis, logAddExp), axis) + x);
        };
        return positivePart(gradient) - positivePart(-gradient);
    });
}

std::string explainRunningLogSumExp(const Call& call, const Incident& incident)
{
    const Expr x = call.input(0);
    if (!incident.isInGradient || x.count() == 0)
        return {};
    const Expr first = slice(x, call.integer("axis"), 0, 1);
    if (read(reduce(Primitive::ReduceMax, isInf(first) & (first < 0), allAxes(first))).item() == 0)
        return {};
    return fmt::format("A row of '{}' begins with -Inf. The gradient is NaN up to its first finite element, even where "
                       "the loss masks the result. Pad with a very negative finite number instead.",
                       incident.operandNames.front());
}

/// The last of equals counts, and so does the last NaN, as in PyTorch.
template <Expr (*Better)(Expr, Expr)>
Exprs runningExtreme(const Call& call)
{
    const Expr x = call.input(0);
    const int axis = normalizeAxis(call.integer("axis"), x.rank());
    const Expr isRecord = equal(x, scanned(detach(x), axis, Better)) | isNan(x);
    const Expr indices = scanned(select(isRecord, positionsAlong(x, axis), 0), axis, prim::maximum);
    return {gather(x, axis, indices), indices};
}

template <Expr (*Accumulate)(Expr, std::int64_t), int Neutral>
Expr running(const Call& call)
{
    Expr x = call.input(0);
    const int axis = normalizeAxis(readInteger(call.input(1), "axis"), x.rank());
    if (call.flag("reverse"))
        x = flip(x, axis);
    if (call.flag("exclusive") && x.size(axis) > 0)
        x = padWith(slice(x, axis, 0, x.size(axis) - 1), axis, 1, 0, scalarLike(x, Neutral));
    x = Accumulate(x, axis);
    return call.flag("reverse") ? flip(x, axis) : x;
}

} // namespace

void addScans(Family family)
{
    const auto addAccumulation = [&](std::string_view name, const char* help, Expr (*compute)(const Call&)) {
        family.add(name, {"x", "axis"}, help, compute)
            .autocastsToFloat32()
            .attribute("exclusive", 0)
            .attribute("reverse", 0)
            .promotes(Promotion::Accumulation)
            .controlledBy({"axis"})
            .takesComplex();
    };
    addAccumulation("cumsum", "Running sums along an axis.", running<prim::cumulativeSum, 0>);
    addAccumulation("cumprod", "Running products along an axis.", running<cumulativeProduct, 1>);
    family.add("log_cumsum_exp", {"x"}, "log(cumsum(exp(x))), without its overflow.", runningLogSumExp)
        .attribute("axis", 0)
        .explainedBy(explainRunningLogSumExp);
    family.add("cummax", {"x"}, "Running maxima along an axis.", runningExtreme<prim::maximum>)
        .outputs({"values", "indices?"})
        .attribute("axis", 0);
    family.add("cummin", {"x"}, "Running minima along an axis.", runningExtreme<prim::minimum>)
        .outputs({"values", "indices?"})
        .attribute("axis", 0);
}

} // namespace backstep::ops
