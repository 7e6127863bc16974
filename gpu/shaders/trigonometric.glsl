// Trigonometric functions in float32, within a few units in the last place for any argument.

const float halfPi = 1.57079633;

// The binary digits of 2/pi, after a word of zeros.
const uint twoOverPi[8] =
    {0u, 0xA2F9836Eu, 0x4E441529u, 0xFC2757D1u, 0xF534DDC0u, 0xDB629599u, 0x3C439041u, 0xFE5163ABu};

// |x| = result + quadrant * pi/2, modulo a turn, with |result| <= pi/4. Payne and Hanek's method:
// of 2/pi, only 96 digits matter, since those before them add whole turns.
float reduceAngle(float x, out uint quadrant)
{
    int exponent;
    uint64_t factor = significand(x, exponent);
    int firstDigit = clamp(exponent + 7, 0, 134);
    int word = firstDigit >> 5;
    int shift = firstDigit & 31;
    uvec4 words = uvec4(twoOverPi[word], twoOverPi[word + 1], twoOverPi[word + 2], twoOverPi[word + 3]);
    uvec3 digits = (words.xyz << shift) | (words.yzw >> 1 >> (31 - shift));

    // Quarter turns, with 62 binary places.
    uint64_t quarters = (factor * digits.x << 32) + factor * digits.y + (factor * digits.z >> 32);
    uint nearest = uint((quarters + (1ul << 61)) >> 62);
    float angle = float(int64_t(quarters << 2)) * (halfPi / 18446744073709551616.0);

    bool small = magnitude(x) < 0.5 * halfPi;
    quadrant = small ? 0 : nearest;
    return small ? magnitude(x) : isFinite(x) ? angle : nanLike(x);
}

// sin(r + quadrant * pi/2), by Taylor's series.
float sineInQuadrant(float r, uint quadrant)
{
    float z = r * r;
    float sine = r - r * z * (1.0 / 6 - z * (1.0 / 120 - z * (1.0 / 5040 - z * (1.0 / 362880))));
    float cosine = 1.0 - z * (0.5 - z * (1.0 / 24 - z * (1.0 / 720 - z * (1.0 / 40320 - z * (1.0 / 3628800)))));
    float result = (quadrant & 1) != 0 ? cosine : sine;
    return (quadrant & 2) != 0 ? negate(result) : result;
}

float sine(float x)
{
    uint quadrant;
    float r = reduceAngle(x, quadrant);
    return sineInQuadrant(r, hasSignBit(x) ? quadrant + 2 : quadrant);
}

float cosine(float x)
{
    uint quadrant;
    float r = reduceAngle(x, quadrant);
    return sineInQuadrant(r, quadrant + 1);
}

float tangent(float x) { return divide(sine(x), cosine(x)); }

float arcTangent(float x)
{
    // Moves the argument below tan(pi/8), where Taylor's series is quick.
    float t = min(magnitude(x), 1e20);
    bool far = t > 2.41421356;
    bool middle = t > 0.414213562;
    float start = far ? halfPi : middle ? 0.5 * halfPi : 0.0;
    float r = far ? -1.0 / t : middle ? (t - 1.0) / (t + 1.0) : t;
    float z = r * r;
    float series = 1.0 / 9 - z * (1.0 / 11 - z * (1.0 / 13 - z * (1.0 / 15 - z * (1.0 / 17))));
    series = 1.0 / 3 - z * (1.0 / 5 - z * (1.0 / 7 - z * series));
    return isNan(x) ? x : withSignOf(start + (r - r * z * series), x);
}

float arcSine(float x) { return arcTangent(divide(x, squareRoot((1.0 - x) * (1.0 + x)))); }
float arcCosine(float x) { return 2.0 * arcTangent(squareRoot(divide(1.0 - x, 1.0 + x))); }
