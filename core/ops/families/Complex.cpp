#include "core/primitives/Complex.h"

#include "core/ops/Composites.h"
#include "core/ops/Operands.h"
#include "core/primitives/Formulas.h"

#include <numbers>

namespace backstep::ops {
namespace {

/// There are no complex halves, so those are widened.
Expr asPart(Expr x, std::string_view what)
{
    requireFloat(x, what);
    return cast(x, heldAs(x.dtype()));
}

Expr fromParts(const Call& call)
{
    const Exprs parts = promoted(call.inputs());
    return makeComplex(asPart(parts[0], "real"), asPart(parts[1], "imaginary"));
}

/// As in PyTorch, the gradient of the magnitude follows the direction of the result, and so is 0 at 0.
Expr fromPolar(const Call& call)
{
    const Exprs in = promoted(call.inputs());
    const Expr magnitude = asPart(in[0], "magnitude");
    const Expr angle = asPart(in[1], "angle");
    const Expr z = makeComplex(magnitude * cos(angle), magnitude * sin(angle));
    const auto part = [&](Expr (*partOf)(Expr)) {
        return withGradient(partOf(z), {magnitude, angle}, [=](Expr gradient, Expr) {
            return Exprs{gradient * partOf(sign(z)), gradient * partOf(turnedLeft(z))};
        });
    };
    return makeComplex(part(prim::realPart), part(prim::imaginaryPart));
}

/// The gradient at 0 is 0, as in PyTorch.
Expr argumentOf(Expr x)
{
    requireFloat(x, "x");
    if (!isComplex(x.dtype())) {
        return withGradientOf(x, select(isNan(x), x, cast(x < 0, x.dtype()) * std::numbers::pi),
                              [](Expr gradient, Expr) { return zerosLike(gradient); });
    }
    return withGradientOf(x, atan2Value(imaginaryPart(x), realPart(x)), [x](Expr gradient, Expr) {
        const Expr size = abs(x);
        return select(equal(x, 0), 0, turnedLeft(cast(gradient, x.dtype()) * x / cast(size * size, x.dtype())));
    });
}

Expr partsAlongLastAxis(Expr x)
{
    if (!isComplex(x.dtype()))
        fail("'x' must hold complex numbers, but is {}", typeOf(x));
    return asPairs(x);
}

} // namespace

void addComplex(Family family)
{
    family.fromHereOn().elementwise();
    family.add("complex", {"real", "imaginary"}, "The complex numbers with these parts.", fromParts);
    family.add("polar", {"magnitude", "angle"}, "The complex numbers magnitude * exp(i * angle).", fromPolar);

    family.fromHereOn().elementwise().takesComplex();
    family.add("real", "The real part.", prim::realPart);
    family.add("imag", "The imaginary part.", prim::imaginaryPart);
    family.add("conj", "The complex conjugate.", prim::conjugate);
    family.add("angle", "The angle to the positive real axis, from -pi to pi.", argumentOf).promotes(Promotion::Float);

    family.fromHereOn().kind(OperatorKind::View);
    family.add("view_as_real", "The real and the imaginary parts, along a new last axis.", partsAlongLastAxis);
    family.add("view_as_complex", "The complex numbers whose two parts lie along the last axis.",
               [](Expr x) { return fromPairs(asPart(x, "x")); });
}

} // namespace backstep::ops
