#include "core/primitives/Complex.h"

#include "core/base/Error.h"

namespace backstep::prim {

Expr makeComplex(Expr real, Expr imaginary)
{
    return elementwise(Primitive::MakeComplex, {real, imaginary});
}

Expr realPart(Expr x)
{
    return isComplex(x.dtype()) ? elementwise(Primitive::RealPart, {x}) : x;
}

Expr conjugate(Expr x)
{
    return isComplex(x.dtype()) ? elementwise(Primitive::Conjugate, {x}) : x;
}

Expr imaginaryPart(Expr x)
{
    return isComplex(x.dtype()) ? elementwise(Primitive::ImaginaryPart, {x}) : zerosLike(x);
}

Expr turnedLeft(Expr z)
{
    return makeComplex(-imaginaryPart(z), realPart(z));
}

Expr turnedRight(Expr z)
{
    return makeComplex(imaginaryPart(z), -realPart(z));
}

Expr asPairs(Expr z)
{
    return concat({unsqueeze(realPart(z), -1), unsqueeze(imaginaryPart(z), -1)}, -1);
}

Expr fromPairs(Expr pairs)
{
    if (pairs.rank() == 0 || pairs.size(-1) != 2)
        fail("the last axis must hold the 2 parts of a complex number, but the shape is {}", formatDims(pairs.sizes()));
    return makeComplex(squeeze(slice(pairs, -1, 0, 1), -1), squeeze(slice(pairs, -1, 1, 1), -1));
}

} // namespace backstep::prim
