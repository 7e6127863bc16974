// Exact operations on floats, included once for each width. They look at bits, because GLSL's own
// min, max and isnan may swallow a NaN.

#define MAGNITUDE_MASK (~BITS(0) >> 1)
#define HIDDEN_BIT (BITS(1) << FRACTION_BITS)
#define INFINITY_BITS (BITS(2 * BIAS + 1) << FRACTION_BITS)

BITS magnitudeBits(REAL x) { return TO_BITS(x) & MAGNITUDE_MASK; }
bool isNan(REAL x) { return magnitudeBits(x) > INFINITY_BITS; }
bool isInf(REAL x) { return magnitudeBits(x) == INFINITY_BITS; }
bool isFinite(REAL x) { return magnitudeBits(x) < INFINITY_BITS; }
bool isZero(REAL x) { return magnitudeBits(x) == 0; }
bool hasSignBit(REAL x) { return TO_BITS(x) > MAGNITUDE_MASK; }

REAL infinityLike(REAL x) { return FROM_BITS(INFINITY_BITS); }
REAL nanLike(REAL x) { return FROM_BITS(INFINITY_BITS | (HIDDEN_BIT >> 1)); }
// A driver may change a NaN's sign and payload as it optimises, so results are stored with one NaN.
REAL canonical(REAL x) { return isNan(x) ? nanLike(x) : x; }

REAL negate(REAL x) { return FROM_BITS(TO_BITS(x) ^ ~MAGNITUDE_MASK); }
REAL magnitude(REAL x) { return FROM_BITS(magnitudeBits(x)); }
REAL withSignOf(REAL x, REAL signed) { return FROM_BITS(magnitudeBits(x) | (TO_BITS(signed) & ~MAGNITUDE_MASK)); }

REAL add(REAL x, REAL y) { return x + y; }
REAL multiply(REAL x, REAL y) { return x * y; }
REAL maximum(REAL x, REAL y) { return isNan(x) ? x : isNan(y) ? y : x < y ? y : x; }
REAL minimum(REAL x, REAL y) { return isNan(x) ? x : isNan(y) ? y : y < x ? y : x; }
bool less(REAL x, REAL y) { return x < y; }
bool lessEqual(REAL x, REAL y) { return x <= y; }

REAL roundDown(REAL x) { return isFinite(x) ? withSignOf(floor(x), x) : x; }
REAL roundUp(REAL x) { return isFinite(x) ? withSignOf(ceil(x), x) : x; }

// Some drivers' roundEven is wrong for doubles.
REAL roundToEven(REAL x)
{
    REAL below = roundDown(x);
    REAL excess = x - below;
    bool isOdd = roundDown(0.5 * below) != 0.5 * below;
    return excess > 0.5 || (excess == 0.5 && isOdd) ? withSignOf(below + 1.0, x) : below;
}

// As convertElement. The lowest integer is itself left to the other branch, which gives it too.
int toInt32(REAL x) { return magnitudeBits(x) < BITS(BIAS + 31) << FRACTION_BITS ? int(x) : 1 << 31; }
int64_t toInt64(REAL x) { return magnitudeBits(x) < BITS(BIAS + 63) << FRACTION_BITS ? int64_t(x) : 1l << 63; }

// |x| = result * 2^(exponent - FRACTION_BITS), with the hidden bit set even for a denormal x.
BITS significand(REAL x, out int exponent)
{
    BITS bits = magnitudeBits(x);
    int shift = max(FRACTION_BITS - highestBit(bits), 0);
    bits <<= shift;
    exponent = int(bits >> FRACTION_BITS) - BIAS - shift;
    return (bits & (HIDDEN_BIT - 1)) | HIDDEN_BIT;
}

// |x| = result * 2^exponent, with the result in [1, 2).
REAL normalized(REAL x, out int exponent)
{
    return FROM_BITS(significand(x, exponent) + (BITS(BIAS - 1) << FRACTION_BITS));
}

// x * 2^n for a moderate x and any n. It overflows and underflows as a product does.
REAL scale(REAL x, int n)
{
    n = clamp(n, 2 - 2 * BIAS, 2 * BIAS);
    int part = n >> 1;
    return x * FROM_BITS(BITS(part + BIAS) << FRACTION_BITS) * FROM_BITS(BITS(n - part + BIAS) << FRACTION_BITS);
}

// fmod, by long division of the significands.
REAL remainder(REAL x, REAL y)
{
    if (!isFinite(x) || isNan(y) || isZero(y))
        return nanLike(x);
    if (magnitudeBits(x) < magnitudeBits(y))
        return x;
    int xExponent, yExponent;
    uint64_t rest = significand(x, xExponent);
    uint64_t divisor = significand(y, yExponent);
    const int bitsPerStep = 63 - FRACTION_BITS;
    for (int left = xExponent - yExponent; left >= 0; left -= bitsPerStep)
        rest = (rest << min(left, bitsPerStep)) % divisor;
    return withSignOf(scale(REAL(BITS(rest)), yExponent - FRACTION_BITS), x);
}

#include "rounded.glsl"

#undef MAGNITUDE_MASK
#undef HIDDEN_BIT
#undef INFINITY_BITS
#undef REAL
#undef BITS
#undef INTEGER
#undef TO_BITS
#undef FROM_BITS
#undef FRACTION_BITS
#undef BIAS
