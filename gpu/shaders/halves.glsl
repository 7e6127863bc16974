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
