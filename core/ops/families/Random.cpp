#include "core/ops/Composites.h"
#include "core/ops/Operands.h"
#include "core/primitives/Complex.h"

#include <bit>
#include <numbers>

namespace backstep::ops {
namespace {

/// Uniform float32 in [0, 1). A `seed` attribute picks another stream; the run's seed still counts.
Expr draw(const Call& call, DimsRef sizes)
{
    Expr key = call.randomKey();
    if (call.hasAttribute("seed"))
        key = key + integer(call.trace(), std::bit_cast<std::int64_t>(call.real("seed")));
    return uniform(key, sizes);
}

DType floatDType(DType dtype)
{
    if (!isFloat(dtype))
        fail("the dtype must be a float type, but is {}", dtypeName(dtype));
    return dtype;
}

/// Uniform in [0, 1), with as many random bits as `dtype` holds there: more would round up to 1.
Expr fractionIn(const Call& call, DType dtype, DimsRef sizes)
{
    if (dtype == DType::Float64) {
        const Expr parts = cast(draw(call, joined({3}, sizes)), dtype);
        const auto part = [&](int position) { return squeeze(slice(parts, 0, position, 1), 0); };
        return part(0) + part(1) * 0x1p-24 + floor(part(2) * 0x1p5) * 0x1p-53;
    }
    if (!isHalf(dtype))
        return draw(call, sizes);
    const double steps = dtype == DType::Float16 ? 0x1p11 : 0x1p8;
    return cast(floor(draw(call, sizes) * steps) / steps, dtype);
}

Expr uniformBetween(const Call& call, DType dtype, DimsRef sizes)
{
    if (isComplex(dtype))
        return fromPairs(uniformBetween(call, realTypeOf(dtype), joined(sizes, {2})));
    const double low = call.real("low");
    const double high = call.real("high");
    const Expr drawn = narrowed(fractionIn(call, floatDType(dtype), sizes) * (high - low) + low);
    // The last step may still round up to the bound, which is not in the range.
    const Expr bound = narrowed(scalarLike(drawn, high));
    return low < high ? select(drawn >= bound, low, drawn) : drawn;
}

/// By the Box-Muller transform.
Expr normal(const Call& call, DType dtype, DimsRef sizes)
{
    const Expr pairs = cast(draw(call, joined({2}, sizes)), realTypeOf(floatDType(dtype)));
    const Expr radius = sqrt(-2 * log(1 - slice(pairs, 0, 0, 1)));
    const Expr angle = 2 * std::numbers::pi * slice(pairs, 0, 1, 1);
    Expr standard = radius * cos(angle);
    // The two parts of a complex number share its variance.
    if (isComplex(dtype))
        standard = makeComplex(standard, radius * sin(angle)) / std::numbers::sqrt2;
    return squeeze(standard, 0) * call.real("scale") + call.real("mean");
}

using Distribution = Expr (*)(const Call&, DType, DimsRef);

template <Distribution Sample>
Expr sampleOfShape(const Call& call)
{
    return Sample(call, call.dtype("dtype"), call.integers("shape"));
}

template <Distribution Sample>
Expr sampleLike(const Call& call)
{
    return Sample(call, dtypeOr(call, call.input(0).dtype()), call.input(0).sizes());
}

Expr bernoulli(const Call& call)
{
    const Expr p = call.input(0);
    requireFloat(p, "p");
    return cast(cast(draw(call, p.sizes()), p.dtype()) < p, dtypeOr(call, p.dtype()));
}

Expr multinomial(const Call& call)
{
    const Expr logits = detach(call.input(0));
    requireFloat(logits, "logits");
    requireRank(logits, 2, "logits");
    const std::int64_t count = call.integer("sample_size");
    if (count < 0 || logits.size(1) == 0 || !isInteger(call.dtype("dtype")))
        fail("cannot draw {} classes of {} as {}", count, typeOf(logits), call.text("dtype"));
    const Expr bounds = cumulativeSum(exp(logits - reduce(Primitive::ReduceMax, logits, {1})), 1);
    const Expr points = cast(draw(call, {logits.size(0), count}), logits.dtype()) * slice(bounds, 1, -1, 1);
    const Expr isPassed = unsqueeze(slice(bounds, 1, 0, logits.size(1) - 1), 1) <= unsqueeze(points, 2);
    return cast(squeeze(sum(cast(isPassed, DType::Int64), {2}), 2), call.dtype("dtype"));
}

Exprs dropout(const Call& call)
{
    const Expr x = call.input(0);
    if (!call.hasInput(2) || read(asScalar(call.input(2), "training_mode")).item() == 0)
        return {x, full(call.trace(), DType::Bool, x.sizes(), 1)};
    requireFloat(x, "x");
    const Expr ratio = call.hasInput(1) ? detach(storableIn(x, asScalar(call.input(1), "ratio"))) : scalarLike(x, 0.5);
    const Expr isKept = cast(draw(call, x.sizes()), x.dtype()) >= ratio;
    // A product, as in PyTorch, so that dropping an Inf gives NaN.
    return {x * select(isKept, 1 / (1 - ratio), 0), isKept};
}

} // namespace

void addRandom(Family family)
{
    const auto addSampler = [&](std::string_view name, PortNames inputs, const char* help,
                                Expr (*compute)(const Call&)) -> Family& {
        family.add(name, inputs, help, compute).optional("seed", 0.0).random().noGradient();
        return inputs.empty() ? family.required("shape", Dims{1}).attribute("dtype", "float32")
                              : family.optional("dtype", "float32");
    };
    addSampler("random_uniform", {}, "Uniform random numbers in [low, high).", sampleOfShape<uniformBetween>)
        .attribute("low", 0.0)
        .attribute("high", 1.0);
    addSampler("random_uniform_like", {"x"}, "Uniform random numbers in the shape of x.", sampleLike<uniformBetween>)
        .attribute("low", 0.0)
        .attribute("high", 1.0)
        .readsOnlyTypeOf("x");
    addSampler("random_normal", {}, "Normal random numbers.", sampleOfShape<normal>)
        .attribute("mean", 0.0)
        .attribute("scale", 1.0);
    addSampler("random_normal_like", {"x"}, "Normal random numbers in the shape of x.", sampleLike<normal>)
        .attribute("mean", 0.0)
        .attribute("scale", 1.0)
        .readsOnlyTypeOf("x");
    addSampler("bernoulli", {"p"}, "1 with probability p, else 0.", bernoulli);
    family.add("multinomial", {"logits"}, "Classes drawn from each row of log-probabilities.", multinomial)
        .attribute("sample_size", 1)
        .attribute("dtype", "int32")
        .optional("seed", 0.0)
        .random()
        .noGradient();
    family
        .add("dropout", {"x", "ratio?", "training_mode?"},
             "In training, zeroes elements at random and scales the rest.", dropout)
        .outputs({"y", "mask?"})
        .optional("seed", 0)
        .random();
}

} // namespace backstep::ops
