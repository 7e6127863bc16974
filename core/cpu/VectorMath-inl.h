// Float32 functions on vectors, within 3 ulp over the whole range. Included once per instruction set.
#if defined(BACKSTEP_VECTOR_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BACKSTEP_VECTOR_MATH_INL_H
#undef BACKSTEP_VECTOR_MATH_INL_H
#else
#define BACKSTEP_VECTOR_MATH_INL_H
#endif

#include "core/cpu/HighwayTargets.h"

#include <hwy/highway.h>

#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#if BACKSTEP_HAS_VECTORS
HWY_BEFORE_NAMESPACE();
namespace backstep::cpu::HWY_NAMESPACE::math {

namespace hn = hwy::HWY_NAMESPACE;
using FloatTag = hn::ScalableTag<float>;
using IntTag = hn::RebindToSigned<FloatTag>;
using Floats = hn::Vec<FloatTag>;
using Ints = hn::Vec<IntTag>;

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr int mantissaBits = 23;
constexpr float ln2High = std::numbers::ln2_v<float>;
constexpr float ln2Low = static_cast<float>(std::numbers::ln2 - ln2High);

HWY_INLINE Floats all(float value)
{
    return hn::Set(FloatTag(), value);
}

HWY_INLINE Ints allInts(std::int32_t value)
{
    return hn::Set(IntTag(), value);
}

/// Coefficients from the constant term up.
template <typename... Rest>
HWY_INLINE Floats polynomial([[maybe_unused]] Floats x, double first, Rest... rest)
{
    if constexpr (sizeof...(rest) == 0)
        return all(static_cast<float>(first));
    else
        return hn::MulAdd(polynomial(x, rest...), x, all(static_cast<float>(first)));
}

/// Unlike Min and Max, keeps NaN on every processor.
HWY_INLINE Floats clamp(Floats x, float low, float high)
{
    return hn::IfThenElse(hn::Lt(x, all(low)), all(low), hn::IfThenElse(hn::Gt(x, all(high)), all(high), x));
}

HWY_INLINE Floats powerOfTwo(Ints exponent)
{
    return hn::BitCast(FloatTag(), hn::ShiftLeft<mantissaBits>(hn::Add(exponent, allInts(127))));
}

/// exp(x) = 2^exponent (1 + fraction)
struct Exponential {
    Ints exponent;
    Floats fraction;
};

HWY_INLINE Exponential splitExponential(Floats x)
{
    // Adding this leaves the nearest integer in the low bits.
    const Floats shifter = all(0x1.8p23F);
    const Floats shifted = hn::MulAdd(x, all(std::numbers::log2e_v<float>), shifter);
    const Floats n = hn::Sub(shifted, shifter);
    const Floats r = hn::NegMulAdd(n, all(ln2Low), hn::NegMulAdd(n, all(ln2High), x));
    const Floats series = polynomial(r, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040);
    return {hn::Sub(hn::BitCast(IntTag(), shifted), hn::BitCast(IntTag(), shifter)),
            hn::MulAdd(hn::Mul(r, r), series, r)};
}

HWY_INLINE Floats exp(Floats x)
{
    const auto [exponent, fraction] = splitExponential(clamp(x, -105, 89));
    // Scaling in two halves reaches both the denormals and overflow.
    const Ints half = hn::ShiftRight<1>(exponent);
    return hn::Mul(hn::Mul(hn::Add(fraction, all(1)), powerOfTwo(half)), powerOfTwo(hn::Sub(exponent, half)));
}

/// For |x| up to 20.
HWY_INLINE Floats moderateExpm1(Floats x)
{
    const auto [exponent, fraction] = splitExponential(x);
    const Floats scale = powerOfTwo(exponent);
    return hn::MulAdd(scale, fraction, hn::Sub(scale, all(1)));
}

HWY_INLINE Floats expm1(Floats x)
{
    return hn::CopySign(hn::IfThenElse(hn::Gt(x, all(20)), exp(x), moderateExpm1(clamp(x, -20, 20))), x);
}

HWY_INLINE Floats tanh(Floats x)
{
    const Floats size = hn::Abs(x);
    const Floats t = moderateExpm1(hn::IfThenElse(hn::Gt(size, all(10)), all(20), hn::Add(size, size)));
    // t / (t + 2) = 1 - 2 / (t + 2). The second form saturates just where the true value rounds to 1.
    const auto isLarge = hn::Gt(t, all(2));
    const Floats quotient = hn::Div(hn::IfThenElse(isLarge, all(2), t), hn::Add(t, all(2)));
    return hn::CopySign(hn::IfThenElse(isLarge, hn::Sub(all(1), quotient), quotient), x);
}

HWY_INLINE Floats log(Floats x)
{
    const auto isDenormal = hn::Lt(x, all(std::numeric_limits<float>::min()));
    const Ints bits = hn::BitCast(IntTag(), hn::IfThenElse(isDenormal, hn::Mul(x, all(0x1p23F)), x));
    // x = 2^n (1 + f), with 1 + f between the square roots of 1/2 and 2.
    const Ints lowest = hn::BitCast(IntTag(), all(std::numbers::sqrt2_v<float> / 2));
    const Ints exponent = hn::ShiftRight<mantissaBits>(hn::Sub(bits, lowest));
    const Floats f = hn::Sub(hn::BitCast(FloatTag(), hn::Sub(bits, hn::ShiftLeft<mantissaBits>(exponent))), all(1));
    const Floats n = hn::Sub(hn::ConvertTo(FloatTag(), exponent), hn::IfThenElseZero(isDenormal, all(mantissaBits)));
    // log(1 + f) = 2 atanh(s), and 2 s = f - s f.
    const Floats s = hn::Div(f, hn::Add(f, all(2)));
    const Floats z = hn::Mul(s, s);
    const Floats rest = hn::NegMulAdd(z, polynomial(z, 2. / 3, 2. / 5, 2. / 7, 2. / 9), f);
    Floats result = hn::MulAdd(n, all(ln2High), hn::MulAdd(n, all(ln2Low), hn::NegMulAdd(s, rest, f)));

    result = hn::IfThenElse(hn::Lt(x, all(infinity)), result, x);
    result = hn::IfThenElse(hn::Eq(x, all(0)), all(-infinity), result);
    return hn::IfThenElse(hn::Lt(x, all(0)), all(std::numeric_limits<float>::quiet_NaN()), result);
}

HWY_INLINE Floats log1p(Floats x)
{
    const Floats sum = hn::Add(x, all(1));
    const Floats lostInSum = hn::Sub(x, hn::Sub(sum, all(1)));
    const auto isOrdinary = hn::And(hn::Gt(sum, all(0)), hn::Lt(sum, all(infinity)));
    return hn::CopySign(hn::Add(log(sum), hn::IfThenElseZero(isOrdinary, hn::Div(lostInSum, sum))), x);
}

/// sin(x + quarterTurns pi/2), for x from 0 to `largestReducible`.
HWY_INLINE Floats turnedSine(Floats x, int quarterTurns)
{
    const Floats n = hn::Round(hn::Mul(x, all(2 * std::numbers::inv_pi_v<float>)));
    // pi/2 as a sum of three floats.
    Floats r = hn::NegMulAdd(n, all(0x1.921fb6p0F), x);
    r = hn::NegMulAdd(n, all(-0x1.777a5cp-25F), r);
    r = hn::NegMulAdd(n, all(-0x1.ee59dap-50F), r);
    const Floats z = hn::Mul(r, r);
    const Floats sine = hn::MulAdd(hn::Mul(r, z), polynomial(z, -1. / 6, 1. / 120, -1. / 5040, 1. / 362880), r);
    const Floats cosine = polynomial(z, 1., -1. / 2, 1. / 24, -1. / 720, 1. / 40320, -1. / 3628800);
    const Ints quadrant = hn::Add(hn::NearestInt(n), allInts(quarterTurns));
    const Floats value = hn::IfThenElse(hn::RebindMask(FloatTag(), hn::TestBit(quadrant, allInts(1))), cosine, sine);
    return hn::Xor(value, hn::BitCast(FloatTag(), hn::ShiftLeft<30>(hn::And(quadrant, allInts(2)))));
}

constexpr float largestReducible = 1e5F;

/// Hands the lanes whose argument is too large for `turnedSine` to the C library.
HWY_INLINE Floats mendHuge(Floats x, Floats result, float (*function)(float))
{
    const auto isHuge = hn::Gt(hn::Abs(x), all(largestReducible));
    if (hn::AllFalse(FloatTag(), isHuge))
        return result;
    std::array<float, hn::MaxLanes(FloatTag())> lanes{};
    hn::StoreU(x, FloatTag(), lanes.data());
    for (float& lane : lanes)
        lane = function(lane);
    return hn::IfThenElse(isHuge, hn::LoadU(FloatTag(), lanes.data()), result);
}

HWY_INLINE Floats sin(Floats x)
{
    return mendHuge(x, hn::Xor(turnedSine(hn::Abs(x), 0), hn::And(x, hn::SignBit(FloatTag()))), ::sinf);
}

HWY_INLINE Floats cos(Floats x)
{
    return mendHuge(x, turnedSine(hn::Abs(x), 1), ::cosf);
}

HWY_INLINE Floats erf(Floats x)
{
    const Floats size = hn::Abs(x);
    // Chebyshev fits of erf(x) / x - 1 in x^2 up to 1, and of log(erfc(x)) in x - 1 from 1 to 4.
    const Floats ratio = polynomial(hn::Mul(x, x), 0.128379166, -0.376126267, 0.112835947, -0.026854212, 0.00518908742,
                                    -0.000801686428, 7.87587504e-05);
    const Floats logTail =
        polynomial(hn::Sub(clamp(size, 1, 4), all(1)), -1.8496055, -2.63896807, -0.843100849, -0.0415904572,
                   0.0101048603, -0.0020817321, 0.000336385937, -3.8454646e-05, 2.63924396e-06, -7.58268783e-08);
    const Floats large = hn::Sub(all(1), exp(logTail));
    return hn::CopySign(hn::IfThenElse(hn::Gt(size, all(1)), large, hn::MulAdd(size, ratio, size)), x);
}

} // namespace backstep::cpu::HWY_NAMESPACE::math
HWY_AFTER_NAMESPACE();
#endif

#endif
