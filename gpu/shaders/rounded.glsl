// Correctly rounded division and square root, included once for each width. A GPU's own may be off by a few
// units, so that floor(6 / 3) is 1, and may fail for large divisors or lose a NaN. So an estimate for the
// significands is mended with the exact residual, which is small and so survives wrap-around.

#define SIGNIFICAND_UNIT REAL(INTEGER(1) << FRACTION_BITS)

// Vulkan promises a double no more accuracy than a float. Each of Newton's steps doubles the correct bits.
REAL roughReciprocal(REAL x)
{
    REAL reciprocal = REAL(1.0 / float(x));
#if FRACTION_BITS > 23
    reciprocal += reciprocal * (1.0 - x * reciprocal);
    reciprocal += reciprocal * (1.0 - x * reciprocal);
#endif
    return reciprocal;
}

REAL roughRoot(REAL x)
{
    REAL root = REAL(sqrt(float(x)));
#if FRACTION_BITS > 23
    REAL slope = REAL(0.5 / float(root));
    root += slope * (x - root * root);
    root += slope * (x - root * root);
#endif
    return root;
}

REAL divide(REAL x, REAL y)
{
    int xExponent, yExponent;
    INTEGER dividend = INTEGER(significand(x, xExponent));
    INTEGER divisor = INTEGER(significand(y, yExponent));
    int shift = dividend < divisor ? 1 : 0;
    dividend <<= shift;

    REAL reciprocal = roughReciprocal(REAL(divisor));
    INTEGER quotient = INTEGER(REAL(dividend) * reciprocal * SIGNIFICAND_UNIT);
    quotient += INTEGER(REAL((dividend << FRACTION_BITS) - quotient * divisor) * reciprocal);
    INTEGER twiceResidual = 2 * ((dividend << FRACTION_BITS) - quotient * divisor);
    quotient += int(twiceResidual > divisor) - int(twiceResidual < -divisor);

    REAL result = scale(REAL(quotient), xExponent - yExponent - shift - FRACTION_BITS);
    bool infinite = isInf(x) || isZero(y);
    bool zero = isZero(x) || isInf(y);
    result = infinite ? infinityLike(x) : zero ? REAL(0) : result;
    result = isNan(x) || isNan(y) || (infinite && zero) ? nanLike(x) : result;
    return hasSignBit(x) != hasSignBit(y) ? negate(result) : result;
}

REAL squareRoot(REAL x)
{
    int exponent;
    INTEGER square = INTEGER(significand(x, exponent));
    square <<= exponent & 1;

    INTEGER root = INTEGER(roughRoot(REAL(square) * SIGNIFICAND_UNIT));
    root += INTEGER(float((square << FRACTION_BITS) - root * root) / float(2 * root));
    INTEGER residual = (square << FRACTION_BITS) - root * root;
    root += int(residual > root) - int(residual <= -root);

    REAL result = isFinite(x) ? scale(REAL(root), (exponent >> 1) - FRACTION_BITS) : x;
    return isZero(x) ? x : hasSignBit(x) ? nanLike(x) : result;
}

#undef SIGNIFICAND_UNIT
