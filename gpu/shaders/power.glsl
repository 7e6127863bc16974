// pow in float32. exp magnifies the error of y log x up to a hundredfold, so the work is done in pairs
// of floats whose sum is the value. That also makes results such as 3^2 exact.

vec2 exactSum(float a, float b)
{
    float sum = a + b;
    float bPart = sum - a;
    return vec2(sum, (a - (sum - bPart)) + (b - bPart));
}

// Dekker's product, since fma() need not be fused.
vec2 exactProduct(float a, float b)
{
    vec2 head = uintBitsToFloat(floatBitsToUint(vec2(a, b)) & 0xFFFFF000u);
    vec2 tail = vec2(a, b) - head;
    float product = a * b;
    return vec2(product, (head.x * head.y - product) + head.x * tail.y + tail.x * head.y + tail.x * tail.y);
}

vec2 pairSum(vec2 a, vec2 b)
{
    vec2 sum = exactSum(a.x, b.x);
    return exactSum(sum.x, sum.y + (a.y + b.y));
}

vec2 pairProduct(vec2 a, vec2 b)
{
    vec2 product = exactProduct(a.x, b.x);
    return vec2(product.x, product.y + (a.x * b.y + a.y * b.x));
}

const vec2 ln2Pair = vec2(0.693147182, -1.90465432e-9);
const vec2 thirdPair = vec2(0.333333343, -9.93410748e-9);

// Of |x|, which is finite and not zero.
vec2 pairLogarithm(float x)
{
    int exponent;
    float fraction = fractionNearOne(x, exponent);
    vec2 denominator = exactSum(fraction, 1.0);
    vec2 s = vec2((fraction - 1.0) / denominator.x, 0.0);
    vec2 back = pairProduct(s, denominator);
    s.y = (((fraction - 1.0) - back.x) - back.y) / denominator.x;
    vec2 z = pairProduct(s, s);
    vec2 series = pairProduct(z, pairSum(thirdPair, vec2(z.x * atanhSeriesTail(z.x), 0.0)));
    return pairSum(pairProduct(vec2(exponent, 0.0), ln2Pair), 2.0 * pairSum(s, pairProduct(s, series)));
}

float pairExponential(vec2 t)
{
    float n = roundEven(t.x * log2OfE);
    vec2 r = pairSum(t, pairProduct(vec2(-n, 0.0), ln2Pair));
    vec2 square = pairProduct(r, r);
    vec2 series = pairSum(r, 0.5 * square + vec2(0.0, square.x * r.x * expSeriesTail(r.x)));
    float result = scale(pairSum(vec2(1.0, 0.0), series).x, int(n));
    return t.x > highestExpArgument ? infinityLike(n) : t.x < lowestExpArgument ? 0.0 : result;
}

float power(float x, float y)
{
    if (isZero(y) || x == 1.0)
        return 1.0;
    if (isNan(x) || isNan(y))
        return nanLike(x);
    bool whole = roundDown(y) == y;
    if (x < 0.0 && isFinite(x) && !whole)
        return nanLike(x);

    // Any larger exponent gives the same 0, 1 or Inf.
    float result = pairExponential(pairProduct(pairLogarithm(x), vec2(clamp(y, -1e20, 1e20), 0.0)));
    if (isZero(x) || isInf(x))
        result = isInf(x) != hasSignBit(y) ? infinityLike(x) : 0.0;
    bool odd = whole && roundDown(0.5 * y) != 0.5 * y;
    return odd ? withSignOf(result, x) : result;
}
