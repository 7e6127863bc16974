#include "core/primitives/GradientTable.h"

#include "core/primitives/Complex.h"

#include <numbers>
#include <stdexcept>

namespace backstep::prim {
namespace {

Expr truncated(Expr x)
{
    return select(x < 0.0, ceil(x), floor(x));
}

Expr powerGradient(Expr g, Expr base, Expr exponent, Expr y, bool ofBase)
{
    if (ofBase)
        return select(equal(exponent, 0.0), 0.0, g * (exponent * pow(base, exponent - 1.0)));
    return g * select(equal(base, 0.0) & (realPart(exponent) >= 0.0), 0.0, y * log(base));
}

/// Of one operand of a maximum or minimum, which is not chosen where `loses`.
Expr choiceGradient(Expr g, Expr a, Expr b, Expr loses)
{
    return select(loses, 0.0, select(equal(a, b), g / 2.0, g));
}

Expr extremeGradient(Expr g, Expr x, Expr y, DimsRef axes)
{
    const Expr chosen = cast(equal(x, y), x.dtype());
    return g / sum(chosen, axes) * chosen;
}

Expr productGradient(Expr g, Expr x, Expr y, DimsRef axes)
{
    const Expr isZero = equal(x, 0.0);
    const Expr others = reduce(Primitive::ReduceProduct, select(isZero, 1.0, x), axes);
    const Expr atZero = others * cast(equal(sum(cast(isZero, x.dtype()), axes), 1.0), x.dtype());
    return g * select(isZero, atZero, y / x);
}

/// As for the reduction of each place's old element and those that are sent there.
Expr combiningGradient(Expr g, Expr y, bool ofBase)
{
    const Instruction& write = instructionOf(y);
    const Expr base(g.trace(), write.operands[0]);
    const Expr where(g.trace(), write.operands[1]);
    const Expr values(g.trace(), write.operands[2]);
    const int axis = write.axis();
    const auto seen = [&](Expr perPlace) { return ofBase ? perPlace : gather(perPlace, axis, where); };
    const auto countOfBoth = [&](Expr inBase, Expr inValues) {
        return scatter(cast(inBase, y.dtype()), axis, where, cast(inValues, y.dtype()), Combine::Add);
    };
    const Expr x = ofBase ? base : values;
    if (write.combine != Combine::Multiply) {
        const Expr ties = countOfBoth(equal(base, y), equal(values, gather(y, axis, where)));
        return seen(g / ties) * cast(equal(x, seen(y)), y.dtype());
    }
    const auto nonzero = [](Expr factors) { return select(equal(factors, 0.0), 1.0, factors); };
    const Expr others = scatter(nonzero(base), axis, where, nonzero(values), Combine::Multiply);
    const Expr atZero = others * cast(equal(countOfBoth(equal(base, 0.0), equal(values, 0.0)), 1.0), y.dtype());
    return seen(g) * select(equal(x, 0.0), seen(atZero), seen(y) / x);
}

Expr writeGradient(Expr g, Expr y, bool ofBase)
{
    const Instruction& write = instructionOf(y);
    if (write.combine > Combine::Add)
        return combiningGradient(g, y, ofBase);
    const Expr where(g.trace(), write.operands[1]);
    const Expr values(g.trace(), write.operands[2]);
    const bool scatters = write.primitive == Primitive::Scatter;
    const int axis = write.axis();
    if (!ofBase)
        return scatters ? gather(g, axis, where) : slice(g, axis, where, values.size(axis), write.step);
    if (write.combine == Combine::Add)
        return g;
    return scatters ? scatter(g, axis, where, zerosLike(values))
                    : update(g, axis, where, zerosLike(values), Combine::Replace, write.step);
}

} // namespace

Dims inverseOrder(DimsRef order)
{
    Dims inverse(order.size());
    for (int axis = 0; axis < countOf(order); ++axis)
        inverse[order[axis]] = axis;
    return inverse;
}

Expr operandGradient(Expr result, int position, Expr gradient, Expr rounded)
{
    const Instruction& instruction = instructionOf(result);
    const Expr g = gradient;
    const Expr first(result.trace(), instruction.operands.front());
    // A complex gradient is multiplied by the conjugate of the derivative, which is the derivative at the conjugates.
    const Expr y = conjugate(result);
    const Expr a = conjugate(first);
    const Expr b = conjugate({result.trace(), instruction.operands.back()});
    rounded = conjugate(rounded);
    const bool ofA = position == 0;

    switch (instruction.primitive) {
    case Primitive::Cast: return cast(g, a.dtype());
    case Primitive::Neg: return -g;
    case Primitive::Abs: return cast(g, a.dtype()) * sign(first);
    case Primitive::Floor:
    case Primitive::Ceil:
    case Primitive::Round: return zerosLike(g);
    case Primitive::RoundFloat16:
    case Primitive::RoundBFloat16: return g;
    case Primitive::Sqrt: return g / (2.0 * rounded);
    case Primitive::Exp: return g * rounded;
    case Primitive::Expm1: return g * (rounded + 1.0);
    case Primitive::Log: return g / a;
    case Primitive::Log1p: return g / (a + 1.0);
    case Primitive::Sin: return g * cos(a);
    case Primitive::Cos: return g * -sin(a);
    case Primitive::Tan: return g * (1.0 + rounded * rounded);
    case Primitive::Asin: return g * (1.0 / sqrt(1.0 - a * a));
    case Primitive::Acos: return g * (-1.0 / sqrt(1.0 - a * a));
    case Primitive::Atan: return g / (a * a + 1.0);
    case Primitive::Tanh: return g * (1.0 - rounded * rounded);
    case Primitive::Erf: return 2 * std::numbers::inv_sqrtpi * exp(-(a * a)) * g;
    case Primitive::Add: return g;
    case Primitive::Sub: return ofA ? g : -g;
    case Primitive::Mul: return g * (ofA ? b : a);
    case Primitive::Div: return ofA ? g / b : -g * (y / b);
    case Primitive::Rem: return ofA ? g : -g * truncated(a / b);
    case Primitive::Pow: return powerGradient(g, a, b, y, ofA);
    case Primitive::Max: return choiceGradient(g, a, b, ofA ? a < b : b < a);
    case Primitive::Min: return choiceGradient(g, a, b, ofA ? b < a : a < b);
    case Primitive::Select: return position == 1 ? select(a, g, 0.0) : select(a, 0.0, g);
    case Primitive::MakeComplex: return ofA ? realPart(g) : imaginaryPart(g);
    case Primitive::RealPart: return cast(g, a.dtype());
    case Primitive::ImaginaryPart: return makeComplex(scalarLike(g, 0), g);
    case Primitive::Conjugate: return conjugate(g);
    case Primitive::ReduceSum: return broadcast(g, a.sizes());
    case Primitive::ReduceProduct: return productGradient(g, a, y, instruction.axes);
    case Primitive::ReduceMax:
    case Primitive::ReduceMin: return extremeGradient(g, a, y, instruction.axes);
    case Primitive::CumulativeSum:
        return flip(cumulativeSum(flip(g, instruction.axis()), instruction.axis()), instruction.axis());
    case Primitive::MatMul: return ofA ? matmul(g, swapAxes(b, -1, -2)) : matmul(swapAxes(a, -1, -2), g);
    case Primitive::Gather: return scatter(zerosLike(a), instruction.axis(), b, g, Combine::Add);
    case Primitive::Slice: return update(zerosLike(a), instruction.axis(), b, g, Combine::Add, instruction.step);
    case Primitive::Scatter:
    case Primitive::Update: return writeGradient(g, result, ofA);
    case Primitive::Reshape: return reshape(g, a.sizes());
    case Primitive::Permute: return permute(g, inverseOrder(instruction.axes));
    case Primitive::Broadcast: return sumTo(g, a.sizes());
    default: throw std::logic_error("no gradient passes " + std::string(primitiveName(instruction.primitive)));
    }
}

} // namespace backstep::prim
