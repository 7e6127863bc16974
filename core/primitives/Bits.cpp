// Bitwise functions and unsigned 64-bit arithmetic, made of BitAnd and of arithmetic that wraps.

#include "core/base/Error.h"
#include "core/primitives/Unsigned.h"

#include <limits>

namespace backstep::prim {
namespace {

constexpr double twoToThe64 = 0x1p64;

Expr asSigned(Expr x)
{
    return cast(x, DType::Int64);
}

Expr withTopBitFlipped(Expr x)
{
    return x + integer(x.trace(), std::numeric_limits<std::int64_t>::lowest());
}

/// An int64 that is ordered as the uint64 `x` is.
Expr orderKey(Expr x)
{
    return withTopBitFlipped(asSigned(x));
}

/// Of the int64 `x`, as a logical shift gives it.
Expr halvedBits(Expr x)
{
    return bitAnd((x - bitAnd(x, scalarLike(x, 1))) / 2.0,
                  integer(x.trace(), std::numeric_limits<std::int64_t>::max()));
}

Expr unsignedQuotient(Expr a, Expr b)
{
    const Expr isHuge = asSigned(b) < 0.0;
    const Expr even = select(isHuge, 0.0, halvedBits(asSigned(a)) / select(isHuge, 1.0, asSigned(b)) * 2.0);
    const Expr estimate = cast(even, DType::UInt64);
    return estimate + cast(b <= a - estimate * b, DType::UInt64);
}

/// 2 to the power of the low six bits of `exponent`, as int64.
Expr powerOfTwo(Expr exponent)
{
    Expr power = integer(exponent.trace(), 1);
    for (int bit = 1; bit < 64; bit *= 2) {
        const Expr isClear = equal(bitAnd(exponent, scalarLike(exponent, bit)), 0.0);
        power = power * select(isClear, 1.0, integer(exponent.trace(), std::int64_t{1} << bit));
    }
    return power;
}

void requireShiftable(Expr x, Expr places)
{
    if (!isInteger(x.dtype()) || !isInteger(places.dtype()))
        fail("a shift takes integers, but got {} and {}", dtypeName(x.dtype()), dtypeName(places.dtype()));
}

} // namespace

Expr bitAnd(Expr a, Expr b)
{
    return a.dtype() == DType::Bool ? a & b : elementwise(Primitive::BitAnd, {a, b});
}

Expr bitOr(Expr a, Expr b)
{
    return a.dtype() == DType::Bool ? a | b : a + b - bitAnd(a, b);
}

Expr bitXor(Expr a, Expr b)
{
    return a.dtype() == DType::Bool ? !equal(a, b) : a + b - 2.0 * bitAnd(a, b);
}

Expr bitNot(Expr x)
{
    if (isFloat(x.dtype()))
        fail("bitwise not does not take {}", dtypeName(x.dtype()));
    return x.dtype() == DType::Bool ? !x : narrowed(-x - 1.0);
}

Expr shiftLeft(Expr x, Expr places)
{
    requireShiftable(x, places);
    const Expr count = asSigned(places);
    return cast(select((count < 0.0) | (count > 63.0), 0.0, asSigned(x) * powerOfTwo(count)), x.dtype());
}

Expr shiftRight(Expr x, Expr places)
{
    requireShiftable(x, places);
    const Expr count = asSigned(places);
    const Expr power = powerOfTwo(count);
    if (x.dtype() == DType::UInt64)
        return select((count < 0.0) | (count > 63.0), 0.0, x / cast(power, DType::UInt64));
    const Expr wide = asSigned(x);
    const Expr shifted = (wide - bitAnd(wide, power - 1.0)) / power;
    return cast(select((count < 0.0) | (count > 62.0), -asSigned(wide < 0.0), shifted), x.dtype());
}

Expr unsignedElementwise(Primitive primitive, ArrayRef<Expr> operands)
{
    const Expr a = operands.front();
    const Expr b = operands.back();
    switch (primitive) {
    case Primitive::Abs: return a;
    case Primitive::Less:
    case Primitive::LessEqual: return elementwise(primitive, {orderKey(a), orderKey(b)});
    case Primitive::Max: return select(a < b, b, a);
    case Primitive::Min: return select(a < b, a, b);
    case Primitive::Div: return unsignedQuotient(a, b);
    case Primitive::Rem: return a - unsignedQuotient(a, b) * b;
    default: return {};
    }
}

Expr unsignedExtreme(Primitive reduction, Expr x, DimsRef axes)
{
    return cast(withTopBitFlipped(reduce(reduction, orderKey(x), axes)), DType::UInt64);
}

Expr unsignedToFloat(Expr x, DType dtype)
{
    // Keeping the bit that is shifted out makes the halved number round as the whole one would.
    const Expr bits = asSigned(x);
    const Expr half = bitOr(halvedBits(bits), bitAnd(bits, scalarLike(bits, 1)));
    return select(bits < 0.0, cast(half, dtype) * 2.0, cast(bits, dtype));
}

Expr floatToUnsigned(Expr x)
{
    const Expr wide = cast(x, heldAs(x.dtype()));
    return cast(asSigned(select(wide >= twoToThe64 / 2, wide - twoToThe64, wide)), DType::UInt64);
}

} // namespace backstep::prim
