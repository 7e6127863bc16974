// exp, log and their relatives in float32, within a few units in the last place on any device.

const float log2OfE = 1.44269504;
// ln 2 in two parts, the first so short that its product with an exponent is exact.
const float ln2Head = 0.693145751953125;
const float ln2Tail = 1.42860682e-6;
// Past these, exp is 0 or Inf.
const float lowestExpArgument = -110.0;
const float highestExpArgument = 90.0;

// (e^r - 1 - r - r^2/2) / r^3 for |r| <= ln(2)/2, by Taylor's series.
float expSeriesTail(float r)
{
    return 1.0 / 6 + r * (1.0 / 24 + r * (1.0 / 120 + r * (1.0 / 720 + r * (1.0 / 5040 + r * (1.0 / 40320)))));
}

float expm1NearZero(float r) { return withSignOf(r + r * r * (0.5 + r * expSeriesTail(r)), r); }

float exponential(float x)
{
    float bounded = clamp(x, lowestExpArgument, highestExpArgument);
    float n = roundEven(bounded * log2OfE);
    float r = (bounded - n * ln2Head) - n * ln2Tail;
    return isNan(x) ? x : scale(1.0 + expm1NearZero(r), int(n));
}

float expm1(float x) { return magnitude(x) < 0.4 ? expm1NearZero(x) : exponential(x) - 1.0; }

// |x| = result * 2^exponent, with the result in [sqrt(1/2), sqrt(2)).
float fractionNearOne(float x, out int exponent)
{
    float fraction = normalized(x, exponent);
    bool high = fraction > 1.41421356;
    exponent += int(high);
    return high ? 0.5 * fraction : fraction;
}

// log m = 2 atanh s for s = (m - 1) / (m + 1). This is (atanh s - s - s^3/3) / s^5, of z = s^2.
float atanhSeriesTail(float z) { return 1.0 / 5 + z * (1.0 / 7 + z * (1.0 / 9 + z * (1.0 / 11 + z * (1.0 / 13)))); }

float logarithm(float x)
{
    int exponent;
    float f = fractionNearOne(x, exponent) - 1.0;
    float s = f / (f + 2.0);
    float z = s * s;
    // 2s = f - sf, which keeps the division's error out of the leading term.
    float logOfFraction = f - s * (f - 2.0 * z * (1.0 / 3 + z * atanhSeriesTail(z)));
    float result = float(exponent) * ln2Head + (float(exponent) * ln2Tail + logOfFraction);
    return isZero(x) ? negate(infinityLike(x)) : hasSignBit(x) ? nanLike(x) : isFinite(x) ? result : x;
}

float log1p(float x)
{
    const float wholeFrom = 8388608.0; // 2^23
    float sum = 1.0 + x;
    float lostToRounding = sum > 0.5 && sum < wholeFrom ? (x - (sum - 1.0)) / sum : 0.0;
    return sum == 1.0 ? x : logarithm(sum) + lostToRounding;
}

float hyperbolicTangent(float x)
{
    float t = expm1(2.0 * min(magnitude(x), 20.0));
    float result = t < 2.0 ? t / (t + 2.0) : 1.0 - 2.0 / (t + 2.0);
    return isNan(x) ? x : withSignOf(result, x);
}

float erf(float x)
{
    // Taylor's series below 1.
    float z = x * x;
    float series = 1.0 / 9360 - z * (1.0 / 75600 - z * (1.0 / 685440 - z * (1.0 / 6894720 - z * (1.0 / 76204800))));
    series = 1.0 - z * (1.0 / 3 - z * (1.0 / 10 - z * (1.0 / 42 - z * (1.0 / 216 - z * (1.0 / 1320 - z * series)))));
    // Above it, a least-squares fit of erfc(x) exp(x^2) on [1, 4].
    float t = 1.0 / (1.0 + min(magnitude(x), 5.0));
    float fit = 0.00015973496 + t * (0.564276092 + t * (0.537768921 + t * (0.508219603 + t * (-1.09187698 + t * 0.497870839))));
    return z < 1.0 ? x * (1.12837917 * series) : withSignOf(1.0 - exponential(-z) * fit, x);
}
