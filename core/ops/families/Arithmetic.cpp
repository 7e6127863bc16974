#include "core/ops/Composites.h"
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

Expr power(const Call& call)
{
    const Expr base = call.input(0);
    const Expr exponent = call.input(1);
    if (base.dtype() == DType::Bool || exponent.dtype() == DType::Bool)
        fail("pow takes numbers, but got {} and {}", typeOf(base), typeOf(exponent));
    if (isFloat(base.dtype()))
        return pow(base, cast(exponent, base.dtype()));
    if (isFloat(exponent.dtype()))
        return cast(pow(cast(base, DType::Float64), cast(exponent, DType::Float64)), base.dtype());
    return integerPower(base, exponent);
}

Expr modulo(const Call& call)
{
    const Exprs in = promoted(call.inputs());
    return call.flag("fmod") ? rem(in[0], in[1]) : floorMod(in[0], in[1]);
}

Expr floorDivision(Expr a, Expr b)
{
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

Expr clip(const Call& call)
{
    const Exprs in = promoted(call.inputs());
    const Expr x = in[0];
    const Expr low = in[1];
    const Expr high = in[2];
    if (!low.defined() && !high.defined())
        return x;
    if (call.flag("exclusive")) {
        const Expr raised = low.defined() ? select(x <= low, low, x) : x;
        return high.defined() ? select(raised >= high, high, raised) : raised;
    }
    // Unlike `maximum`, a tie gives all of the gradient to x, and a NaN gives none.
    if (!high.defined()) {
        return withGradient(maximum(x, low), {x, low}, [=](Expr gradient, Expr) {
            return Exprs{select(x >= low, gradient, 0), select(x < low, gradient, 0)};
        });
    }
    if (!low.defined()) {
        return withGradient(minimum(x, high), {x, high}, [=](Expr gradient, Expr) {
            return Exprs{select(x <= high, gradient, 0), select(x > high, gradient, 0)};
        });
    }
    return withGradient(minimum(maximum(x, low), high), in, [=](Expr gradient, Expr) {
        return Exprs{select((x >= low) & (x <= high), gradient, 0), select((x < low) & (low < high), gradient, 0),
                     select((x > high) | (high < low), gradient, 0)};
    });
}

Expr reciprocal(Expr x)
{
    requireFloat(x, "x");
    return withGradientOf(x, 1 / x, [](Expr gradient, Expr y) { return -gradient * (y * y); });
}

Expr signum(Expr x)
{
    return withGradientOf(x, sign(x), [](Expr gradient, Expr) { return zerosLike(gradient); });
}

template <Primitive Rounding>
Expr rounded(Expr x)
{
    return isInteger(x.dtype()) ? x : prim::elementwise(Rounding, {x});
}

} // namespace

void addArithmetic(Family family)
{
    family.add("add", "a + b", [](Expr a, Expr b) { return a + b; });
    family.add("sub", "a - b", [](Expr a, Expr b) { return a - b; });
    family.add("mul", "a * b", [](Expr a, Expr b) { return a * b; });
    family.add("div", "a / b. Integers round towards zero.", [](Expr a, Expr b) { return a / b; });
    family.add("floor_div", "a / b, rounded down.", floorDivision).stepwise();
    family.add("pow", {"base", "exponent"}, "The base to the power of the exponent, in the base's dtype.", power)
        .autocastsToFloat32();
    family.add("mod", {"a", "b"}, "The remainder of a / b, with the sign of b, or of a if fmod is set.", modulo)
        .attribute("fmod", 0);
    family.add("neg", "-x", [](Expr x) { return -x; });
    family.add("abs", "The absolute value.", prim::abs);
    family.add("reciprocal", "1 / x", reciprocal).autocastsToFloat32();
    family.add("sign", "-1, 0 or 1.", signum).stepwise();
    family.add("floor", "Rounds down.", rounded<Primitive::Floor>).stepwise();
    family.add("ceil", "Rounds up.", rounded<Primitive::Ceil>).stepwise();
    family.add("round", "Rounds to the nearest integer, and halves to the even one.", rounded<Primitive::Round>)
        .stepwise();
    family
        .add("clip", {"x", "min?", "max?"},
             "Limits x to a range. At a bound, x gets the gradient unless exclusive is set.", clip)
        .attribute("exclusive", 0);
    family.add("max", {"inputs..."}, "The largest of its inputs, element by element.",
               [](const Call& call) { return foldInputs(call, Primitive::Max); });
    family.add("min", {"inputs..."}, "The smallest of its inputs, element by element.",
               [](const Call& call) { return foldInputs(call, Primitive::Min); });
    family.add("sum", {"inputs..."}, "The sum of its inputs, element by element.",
               [](const Call& call) { return foldInputs(call, Primitive::Add); });
    family.add("mean", {"inputs..."}, "The mean of its inputs, element by element.",
               [](const Call& call) { return foldInputs(call, Primitive::Add) / countOf(call.inputs()); });
}

} // namespace backstep::ops
