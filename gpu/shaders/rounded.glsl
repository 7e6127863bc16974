// Correctly rounded division and square root. A GPU's own may be off by a few units, so that
// floor(6 / 3) is 1, and may fail for divisors above 2^126. Its estimate is mended with the exact
// residual, which is small and so survives 32-bit wrap-around.

const float significandUnit = 8388608.0; // 2^23

float divide(float x, float y)
{
    int xExponent, yExponent;
    int dividend = int(significand(x, xExponent));
    int divisor = int(significand(y, yExponent));
    int shift = dividend < divisor ? 1 : 0;
    dividend <<= shift;

    float reciprocal = 1.0 / float(divisor);
    int quotient = int(float(dividend) * reciprocal * significandUnit);
    quotient += int(float((dividend << 23) - quotient * divisor) * reciprocal);
    int twiceResidual = 2 * ((dividend << 23) - quotient * divisor);
    quotient += int(twiceResidual > divisor) - int(twiceResidual < -divisor);

    float result = scale(float(quotient), xExponent - yExponent - shift - 23);
    bool infinite = isInf(x) || isZero(y);
    bool zero = isZero(x) || isInf(y);
    result = infinite ? infinityLike(x) : zero ? 0.0 : result;
    result = isNan(x) || isNan(y) || (infinite && zero) ? nanLike(x) : result;
    return hasSignBit(x) != hasSignBit(y) ? negate(result) : result;
}

float squareRoot(float x)
{
    int exponent;
    int square = int(significand(x, exponent));
    square <<= exponent & 1;

    int root = int(sqrt(float(square) * significandUnit));
    root += int(float((square << 23) - root * root) / float(2 * root));
    int residual = (square << 23) - root * root;
    root += int(residual > root) - int(residual <= -root);

    float result = isFinite(x) ? scale(float(root), (exponent >> 1) - 23) : x;
    return isZero(x) ? x : hasSignBit(x) ? nanLike(x) : result;
}

// Half precision, as in Halves.h. How packHalf2x16 rounds is up to the driver.
float roundToFloat16(float x)
{
    float size = magnitude(x);
    uint bits = floatBitsToUint(size);
    float normal = uintBitsToFloat((bits + 0xFFFu + ((bits >> 13) & 1u)) & ~0x1FFFu);
    float subnormal = roundToEven(size * 16777216.0) * (1.0 / 16777216.0);
    float rounded = size >= 65520.0 ? infinityLike(x) : size >= 1.0 / 16384.0 ? normal : subnormal;
    return isFinite(x) ? withSignOf(rounded, x) : x;
}

float roundToBFloat16(float x)
{
    uint bits = floatBitsToUint(x);
    return isNan(x) ? x : uintBitsToFloat((bits + 0x7FFFu + ((bits >> 16) & 1u)) & ~0xFFFFu);
}
