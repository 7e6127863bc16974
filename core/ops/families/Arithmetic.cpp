#include "core/ops/Composites.h"
#include "core/ops/Convention.h"
#include "core/ops/JaxGradients.h"
#include "core/ops/Operands.h"

namespace backstep::ops {
namespace {

/// By squaring, since a float64 does not hold every int64.
Expr integerPower(Expr base, Expr exponent)
{
    // Past 63 only the bases -1, 0 and 1 do not overflow, and for those the parity decides.
    constexpr int exponentBits = 6;
    constexpr int largestEven = (1 << exponentBits) - 2;
    const Expr two = scalarLike(exponent, 2);
    Expr bits = select(abs(exponent) > largestEven, largestEven + abs(rem(exponent, two)), abs(exponent));
    Expr result = scalarLike(base, 1);
    Expr square = base;
    for (int bit = 0; bit < exponentBits; ++bit) {
        result = select(equal(rem(bits, two), 1), result * square, result);
        square = square * square;
        bits = bits / two;
    }
    return select((exponent < 0) & !equal(abs(base), 1), 0, result);
}

/// 0 to the power of 0 has no slope in TensorFlow, and the exponent of a base that is not positive has the slope 0.
Expr tensorFlowPower(Expr base, Expr exponent)
{
    return withGradient(pow(base, exponent), {base, exponent}, [=](Expr gradient, Expr y) {
        return Exprs{gradient * exponent * pow(base, exponent - 1), gradient * y * log(select(base > 0, base, 1))};
    });
}

Expr power(const Call& call)
{
    const Expr base = call.input(0);
    const Expr exponent = call.input(1);
    if (base.dtype() == DType::Bool || exponent.dtype() == DType::Bool)
        fail("pow takes numbers, but got {} and {}", typeOf(base), typeOf(exponent));
    if (isComplex(base.dtype()) || isComplex(exponent.dtype())) {
        const DType dtype = complexTypeOf(base.dtype());
        return pow(cast(base, dtype), cast(exponent, dtype));
    }
    if (isFloat(base.dtype()) && followsJax(call))
        return jaxPower(base, exponent);
    if (isFloat(base.dtype()))
        return (followsTensorFlow(call) ? tensorFlowPower : prim::pow)(base, cast(exponent, base.dtype()));
    if (isFloat(exponent.dtype()))
        return cast(pow(cast(base, DType::Float64), cast(exponent, DType::Float64)), base.dtype());
    return integerPower(base, exponent);
}

Expr division(const Call& call)
{
    const Exprs in = promoted(call.inputs());
    return followsJax(call) && isRealFloat(in[0].dtype()) ? jaxQuotient(in[0], in[1]) : in[0] / in[1];
}

Expr modulo(const Call& call)
{
    const Exprs in = promoted(call.inputs());
    if (call.flag("fmod"))
        return rem(in[0], in[1]);
    const Expr remainder = floorMod(in[0], in[1]);
    if (!followsTensorFlow(call))
        return remainder;
    return withGradient(remainder, in,
                        [in](Expr gradient, Expr) { return Exprs{gradient, gradient * -floor(in[0] / in[1])}; });
}

/// TensorFlow rounds the quotient and then floors it, so that 1 // 0.1 is 10, and it passes no gradient.
Expr floorDivision(const Call& call)
{
    const Exprs in = promoted(call.inputs());
    const Expr a = in[0];
    const Expr b = in[1];
    if (followsTensorFlow(call) && isFloat(a.dtype()))
        return detach(floor(a / b));
    const Expr remainder = rem(a, b);
    const Expr wraps = ((remainder < 0) & (b > 0)) | ((remainder > 0) & (b < 0));
    if (!isFloat(a.dtype()))
        return a / b - cast(wraps, a.dtype());
    const Expr quotient = select(equal(b, 0), a / b, round((a - remainder) / b) - cast(wraps, a.dtype()));
    return withGradient(quotient, {a, b}, [](Expr gradient, Expr) { return Exprs(2, zerosLike(gradient)); });
}

Expr foldInputs(const Call& call, Primitive primitive)
{
    const Exprs operands = promoted(call.inputs());
    Expr result = operands.front();
    for (const Expr operand : ArrayRef<Expr>(operands).slice(1))
        result = prim::elementwise(primitive, {result, operand});
    return result;
}

/// At a tie TensorFlow gives all of the gradient to the first operand, and at a NaN to the second.
template <Primitive Extreme>
Expr extremeOfInputs(const Call& call)
{
    const Exprs operands = promoted(call.inputs());
    if (followsJax(call))
        return jaxExtreme(Extreme, operands);
    if (!followsTensorFlow(call))
        return foldInputs(call, Extreme);
    Expr result = operands.front();
    for (const Expr operand : ArrayRef<Expr>(operands).slice(1)) {
        const Expr stays = Extreme == Primitive::Max ? result >= operand : result <= operand;
        result = withGradient(
            prim::elementwise(Extreme, {result, operand}), {result, operand},
            [stays](Expr gradient, Expr) { return Exprs{select(stays, gradient, 0), select(stays, 0, gradient)}; });
    }
    return result;
}

/// The operands of `clip`, of which either bound may be undefined.
struct Clipping {
    Expr x;
    Expr low;
    Expr high;

    Expr value() const
    {
        const Expr raised = low.defined() ? maximum(x, low) : x;
        return high.defined() ? minimum(raised, high) : raised;
    }

    /// x has the gradient at a bound too.
    Exprs inclusiveGradients(Expr gradient) const
    {
        if (!high.defined())
            return {select(x >= low, gradient, 0), select(x < low, gradient, 0)};
        if (!low.defined())
            return {select(x <= high, gradient, 0), select(x > high, gradient, 0)};
        return {select((x >= low) & (x <= high), gradient, 0), select((x < low) & (low < high), gradient, 0),
                select((x > high) | (high < low), gradient, 0)};
    }

    /// x has the gradient only strictly between the bounds. TensorFlow `multiplies` by a mask, as for `relu`.
    Exprs exclusiveGradients(Expr gradient, bool multiplies) const
    {
        Exprs gradients(1);
        Expr isInside = full(x.trace(), DType::Bool, {}, 1);
        if (low.defined()) {
            isInside = x > low;
            gradients.push_back(select(high.defined() ? (x <= low) & (low < high) : x <= low, gradient, 0));
        }
        if (high.defined()) {
            isInside = isInside & (x < high);
            gradients.push_back(select(low.defined() ? (x >= high) | (high <= low) : x >= high, gradient, 0));
        }
        gradients.front() = multiplies ? gradient * cast(isInside, x.dtype()) : select(isInside, gradient, 0);
        return gradients;
    }

    /// x and a bound share the gradient at a tie, as where PyTorch has tensors for both bounds.
    Exprs sharedGradients(Expr gradient) const
    {
        const Expr share = select((equal(x, low) | equal(x, high)) & (low < high), gradient / 2, gradient);
        const Expr isLowChosen = ((x < low) & (low <= high)) | (equal(x, low) & (low < high));
        const Expr isHighChosen = ((x > high) & (low <= high)) | (equal(x, high) & (low < high)) | (high < low);
        return {select((x < low) | (x > high), 0, share), select(isLowChosen, share, 0),
                select(isHighChosen, share, 0)};
    }
};

Expr clip(const Call& call)
{
    Exprs in = promoted(call.inputs());
    const Clipping clipping{in[0], in[1], in[2]};
    std::erase_if(in, [](Expr operand) { return !operand.defined(); });
    const Convention convention = conventionOf(call);
    if (convention == Convention::Jax && in.size() == 3)
        return jaxClamp(in[0], in[1], in[2]);
    const bool isExclusive = call.flag("exclusive");
    const bool shares = !isExclusive && convention == Convention::PyTorch;
    // With one bound, `maximum` and `minimum` share a tie themselves.
    if (in.size() == 1 || (shares && in.size() == 2))
        return clipping.value();
    return withGradient(clipping.value(), in, [=](Expr gradient, Expr) {
        if (isExclusive)
            return clipping.exclusiveGradients(gradient, convention == Convention::TensorFlow);
        return shares ? clipping.sharedGradients(gradient) : clipping.inclusiveGradients(gradient);
    });
}

Expr productWithoutNan(Expr a, Expr b)
{
    return withGradient(productUnlessZero(a, b), {a, b}, [=](Expr gradient, Expr) {
        return Exprs{productUnlessZero(gradient, b), productUnlessZero(a, gradient)};
    });
}

/// In TensorFlow a gradient of 0 stays 0 at the pole.
Expr reciprocal(const Call& call)
{
    const Expr x = call.input(0);
    requireFloat(x, "x");
    const bool keepsZero = followsTensorFlow(call);
    return withGradientOf(x, 1 / x, [keepsZero](Expr gradient, Expr y) {
        return keepsZero ? productUnlessZero(-(y * y), gradient) : -gradient * (y * y);
    });
}

Expr signOrNan(Expr x)
{
    return select(isNan(x), x, sign(x));
}

Expr absoluteValue(const Call& call)
{
    const Expr x = call.input(0);
    if (followsJax(call) && !isComplex(x.dtype()))
        return jaxAbsoluteValue(x);
    if (!followsTensorFlow(call) || isComplex(x.dtype()))
        return abs(x);
    return withGradientOf(x, abs(x), [x](Expr gradient, Expr) { return gradient * signOrNan(x); });
}

Expr signum(const Call& call)
{
    const Expr x = call.input(0);
    if (isComplex(x.dtype()))
        return select(equal(x, 0), 0, sign(x));
    if (followsJax(call))
        return detach(signOrNan(x));
    return withGradientOf(x, followsTensorFlow(call) ? signOrNan(x) : sign(x),
                          [](Expr gradient, Expr) { return zerosLike(gradient); });
}

/// PyTorch passes a gradient of zeros, which an infinite slope further back turns into NaN. TensorFlow and JAX pass
/// none.
template <Primitive Rounding>
Expr rounded(const Call& call)
{
    const Expr x = call.input(0);
    const Expr y = isInteger(x.dtype()) ? x : prim::elementwise(Rounding, {x});
    return followsTensorFlow(call) || followsJax(call) ? detach(y) : y;
}

Expr straightThrough(const Call& call)
{
    const Expr value = call.input(0);
    const Expr x = call.input(1);
    requireSizes(x, value.sizes(), "x");
    return withGradientOf(x, detach(value), [dtype = x.dtype()](Expr gradient, Expr) { return cast(gradient, dtype); });
}

} // namespace

void addArithmetic(Family family)
{
    family
        .add("straight_through", {"value", "x"}, "The elements of value, whose gradient goes to x unchanged.",
             straightThrough)
        .takesComplex();

    family.fromHereOn().elementwise().kind(OperatorKind::Arithmetic).promotes(Promotion::Arithmetic);
    family.add("add", "a + b", [](Expr a, Expr b) { return a + b; }).takesComplex();
    family.add("sub", "a - b", [](Expr a, Expr b) { return a - b; }).takesComplex();
    family.add("mul", "a * b", [](Expr a, Expr b) { return a * b; }).takesComplex();

    family.fromHereOn().elementwise().kind(OperatorKind::Arithmetic).promotes(Promotion::Common);
    family.add("mod", {"a", "b"}, "The remainder of a / b, with the sign of b, or of a if fmod is set.", modulo);
    withConventions(family).attribute("fmod", 0);
    family.add("clip", {"x", "min?", "max?"},
               "Limits x to a range. At a bound x gets the gradient: none if exclusive, half by PyTorch's convention.",
               clip);
    withConventions(family).attribute("exclusive", 0);
    withConventions(family.add("max", {"inputs..."}, "The largest of its inputs, element by element.",
                               extremeOfInputs<Primitive::Max>));
    withConventions(family.add("min", {"inputs..."}, "The smallest of its inputs, element by element.",
                               extremeOfInputs<Primitive::Min>));

    family.fromHereOn().elementwise().kind(OperatorKind::Arithmetic);
    withConventions(family.add("div", {"a", "b"}, "a / b. Integers round towards zero.", division))
        .promotes(Promotion::Float)
        .domain(Domain::Divisor)
        .takesComplex();
    family.add("neg", "-x", [](Expr x) { return -x; }).takesComplex();
    withConventions(family.add("abs", {"x"}, "The absolute value.", absoluteValue)).takesComplex();
    withConventions(family.add("floor", {"x"}, "Rounds down.", rounded<Primitive::Floor>)).stepwise();
    withConventions(family.add("ceil", {"x"}, "Rounds up.", rounded<Primitive::Ceil>)).stepwise();

    family.fromHereOn().elementwise();
    family.add("mul_no_nan", "a * b, and 0 where b is, even if a is NaN or Inf.", productWithoutNan);
    withConventions(family.add("floor_div", {"a", "b"}, "a / b, rounded down.", floorDivision))
        .stepwise()
        .promotes(Promotion::Common);
    family.add("pow", {"base", "exponent"}, "The base to the power of the exponent, in the base's dtype.", power)
        .promotes(Promotion::Common)
        .domain(Domain::PowerBase)
        .takesComplex();
    withConventions(family).autocastsToFloat32();
    withConventions(family.add("reciprocal", {"x"}, "1 / x", reciprocal))
        .autocastsToFloat32()
        .promotes(Promotion::Float)
        .domain(Domain::Divisor)
        .takesComplex();
    withConventions(family.add("sign", {"x"}, "-1, 0 or 1.", signum)).stepwise().takesComplex();
    family.add("round", {"x"}, "Rounds to the nearest integer, and halves to the even one.", rounded<Primitive::Round>);
    withConventions(family).stepwise();
    family
        .add("sum", {"inputs..."}, "The sum of its inputs, element by element.",
             [](const Call& call) { return foldInputs(call, Primitive::Add); })
        .takesComplex();
    family
        .add("mean", {"inputs..."}, "The mean of its inputs, element by element.",
             [](const Call& call) { return foldInputs(call, Primitive::Add) / countOf(call.inputs()); })
        .takesComplex();
}

} // namespace backstep::ops
