#include "core/cpu/Arithmetic.h"
#include "core/cpu/HighwayTargets.h"
#include "core/cpu/Loops.h"

#include <algorithm>
#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/cpu/VectorLoops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/cpu/VectorMath-inl.h"

HWY_BEFORE_NAMESPACE();
namespace backstep::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

#if BACKSTEP_HAS_VECTORS

template <typename T>
using Tag = hn::ScalableTag<T>;
template <typename T>
constexpr auto lanes = static_cast<std::int64_t>(hn::MaxLanes(Tag<T>()));
static_assert(vectorPadding % lanes<float> == 0);

template <typename T>
HWY_INLINE hn::Vec<Tag<T>> load(const void* data, std::int64_t position)
{
    return hn::LoadU(Tag<T>(), static_cast<const T*>(data) + position);
}

template <Primitive Op, typename Vector>
HWY_INLINE Vector apply(Vector x)
{
    using enum Primitive;
    // clang-format off
    if constexpr (Op == Neg) return hn::Neg(x);
    else if constexpr (Op == Abs) return hn::Abs(x);
    else if constexpr (Op == Floor) return hn::Floor(x);
    else if constexpr (Op == Ceil) return hn::Ceil(x);
    else if constexpr (Op == Round) return hn::Round(x);
    else if constexpr (Op == Sqrt) return hn::Sqrt(x);
    else if constexpr (Op == Exp) return math::exp(x);
    else if constexpr (Op == Expm1) return math::expm1(x);
    else if constexpr (Op == Log) return math::log(x);
    else if constexpr (Op == Log1p) return math::log1p(x);
    else if constexpr (Op == Sin) return math::sin(x);
    else if constexpr (Op == Cos) return math::cos(x);
    else if constexpr (Op == Tanh) return math::tanh(x);
    else if constexpr (Op == Erf) return math::erf(x);
    // clang-format on
}

template <Primitive Op, typename Vector>
HWY_INLINE auto apply(Vector a, Vector b)
{
    using enum Primitive;
    // clang-format off
    if constexpr (Op == Add) return hn::Add(a, b);
    else if constexpr (Op == Sub) return hn::Sub(a, b);
    else if constexpr (Op == Mul) return hn::Mul(a, b);
    else if constexpr (Op == Div) return hn::Div(a, b);
    else if constexpr (Op == Max) return hn::IfThenElse(hn::Or(hn::Gt(a, b), hn::IsNaN(a)), a, b);
    else if constexpr (Op == Min) return hn::IfThenElse(hn::Or(hn::Lt(a, b), hn::IsNaN(a)), a, b);
    else if constexpr (Op == Equal) return hn::Eq(a, b);
    else if constexpr (Op == Less) return hn::Lt(a, b);
    else if constexpr (Op == LessEqual) return hn::Le(a, b);
    // clang-format on
}

template <typename T, Primitive Op>
void unary(void* result, const void* first, const void* /*second*/, const void* /*third*/, std::int64_t count)
{
    for (std::int64_t i = 0; i < count; i += lanes<T>)
        hn::StoreU(apply<Op>(load<T>(first, i)), Tag<T>(), static_cast<T*>(result) + i);
}

template <typename T, Primitive Op>
void binary(void* result, const void* first, const void* second, const void* /*third*/, std::int64_t count)
{
    HWY_UNROLL(4)
    for (std::int64_t i = 0; i < count; i += lanes<T>)
        hn::StoreU(apply<Op>(load<T>(first, i), load<T>(second, i)), Tag<T>(), static_cast<T*>(result) + i);
}

using BoolTag = hn::Rebind<std::uint8_t, Tag<float>>;

template <Primitive Op>
void compare(void* result, const void* first, const void* second, const void* /*third*/, std::int64_t count)
{
    for (std::int64_t i = 0; i < count; i += lanes<float>) {
        const auto holds = hn::RebindMask(math::IntTag(), apply<Op>(load<float>(first, i), load<float>(second, i)));
        const auto bools = hn::DemoteTo(BoolTag(), hn::IfThenElseZero(holds, math::allInts(1)));
        hn::StoreU(bools, BoolTag(), static_cast<std::uint8_t*>(result) + i);
    }
}

void select(void* result, const void* first, const void* second, const void* third, std::int64_t count)
{
    for (std::int64_t i = 0; i < count; i += lanes<float>) {
        const auto bools = hn::LoadU(BoolTag(), static_cast<const std::uint8_t*>(first) + i);
        const auto isFalse = hn::Eq(hn::PromoteTo(math::IntTag(), bools), math::allInts(0));
        hn::StoreU(hn::IfThenElse(hn::RebindMask(Tag<float>(), isFalse), load<float>(third, i), load<float>(second, i)),
                   Tag<float>(), static_cast<float*>(result) + i);
    }
}

template <typename T>
Loop arithmeticLoop(Primitive primitive)
{
    using enum Primitive;
    switch (primitive) {
    case Neg: return unary<T, Neg>;
    case Abs: return unary<T, Abs>;
    case Floor: return unary<T, Floor>;
    case Ceil: return unary<T, Ceil>;
    case Round: return unary<T, Round>;
    case Sqrt: return unary<T, Sqrt>;
    case Add: return binary<T, Add>;
    case Sub: return binary<T, Sub>;
    case Mul: return binary<T, Mul>;
    case Div: return binary<T, Div>;
    case Max: return binary<T, Max>;
    case Min: return binary<T, Min>;
    default: return nullptr;
    }
}

Loop findLoop(Primitive primitive, DType operand)
{
    using enum Primitive;
    if (operand != DType::Float32)
        return operand == DType::Float64 ? arithmeticLoop<double>(primitive) : nullptr;
    switch (primitive) {
    case Exp: return unary<float, Exp>;
    case Expm1: return unary<float, Expm1>;
    case Log: return unary<float, Log>;
    case Log1p: return unary<float, Log1p>;
    case Sin: return unary<float, Sin>;
    case Cos: return unary<float, Cos>;
    case Tanh: return unary<float, Tanh>;
    case Erf: return unary<float, Erf>;
    case Equal: return compare<Equal>;
    case Less: return compare<Less>;
    case LessEqual: return compare<LessEqual>;
    case Select: return select;
    default: return arithmeticLoop<float>(primitive);
    }
}

#else

Loop findLoop(Primitive /*primitive*/, DType /*operand*/)
{
    return nullptr;
}

#endif

using WideTag = hn::ScalableTag<double>;
constexpr auto wideLanes = static_cast<std::int64_t>(hn::MaxLanes(WideTag()));

HWY_INLINE hn::Vec<WideTag> loadWide(const double* data)
{
    return hn::LoadU(WideTag(), data);
}

HWY_INLINE hn::Vec<WideTag> loadWide(const float* data)
{
    return hn::PromoteTo(WideTag(), hn::LoadU(hn::Rebind<float, WideTag>(), data));
}

double sumFloats(const float* values, std::int64_t count)
{
    auto even = hn::Zero(WideTag());
    auto odd = even;
    std::int64_t i = 0;
    for (; i + 2 * wideLanes <= count; i += 2 * wideLanes) {
        even = hn::Add(even, loadWide(values + i));
        odd = hn::Add(odd, loadWide(values + i + wideLanes));
    }
    return std::accumulate(values + i, values + count, hn::GetLane(hn::SumOfLanes(WideTag(), hn::Add(even, odd))));
}

void addFloats(double* sums, const float* values, std::int64_t count)
{
    std::int64_t i = 0;
    HWY_UNROLL(4)
    for (; i + wideLanes <= count; i += wideLanes)
        hn::StoreU(hn::Add(loadWide(sums + i), loadWide(values + i)), WideTag(), sums + i);
    for (; i < count; ++i)
        sums[i] += values[i];
}

float largestFloat(const float* values, std::int64_t count)
{
    const hn::ScalableTag<float> tag;
    const auto step = static_cast<std::int64_t>(hn::Lanes(tag));
    auto largest = hn::Set(tag, -std::numeric_limits<float>::infinity());
    auto isNan = hn::IsNaN(largest);
    std::int64_t i = 0;
    for (; i + step <= count; i += step) {
        largest = hn::Max(largest, hn::LoadU(tag, values + i));
        isNan = hn::Or(isNan, hn::IsNaN(hn::LoadU(tag, values + i)));
    }
    if (!hn::AllFalse(tag, isNan))
        return std::numeric_limits<float>::quiet_NaN();
    return std::accumulate(values + i, values + count, hn::GetLane(hn::MaxOfLanes(tag, largest)), maximum);
}

void raiseFloats(float* maxima, const float* values, std::int64_t count)
{
    const hn::ScalableTag<float> tag;
    const auto step = static_cast<std::int64_t>(hn::Lanes(tag));
    std::int64_t i = 0;
    HWY_UNROLL(4)
    for (; i + step <= count; i += step) {
        const auto old = hn::LoadU(tag, maxima + i);
        const auto value = hn::LoadU(tag, values + i);
        hn::StoreU(hn::IfThenElse(hn::Or(hn::Gt(old, value), hn::IsNaN(old)), old, value), tag, maxima + i);
    }
    for (; i < count; ++i)
        maxima[i] = maximum(maxima[i], values[i]);
}

template <typename T>
HWY_INLINE auto addSquares(const T* data, hn::Vec<WideTag> sum)
{
    return hn::MulAdd(loadWide(data), loadWide(data), sum);
}

template <typename T>
Moments moments(const T* data, std::int64_t count)
{
    const hn::ScalableTag<T> tag;
    const WideTag wide;
    constexpr std::int64_t step = wideLanes;
    auto low = hn::Set(tag, data[0]);
    auto high = low;
    // Four sums hide the latency of an addition.
    auto sum0 = hn::Zero(wide);
    auto sum1 = sum0;
    auto sum2 = sum0;
    auto sum3 = sum0;
    std::int64_t i = 0;
    for (; i + 4 * step <= count; i += 4 * step) {
        for (std::size_t j = 0; j < 4 * hn::Lanes(wide); j += hn::Lanes(tag)) {
            low = hn::Min(low, hn::LoadU(tag, data + i + j));
            high = hn::Max(high, hn::LoadU(tag, data + i + j));
        }
        sum0 = addSquares(data + i, sum0);
        sum1 = addSquares(data + i + step, sum1);
        sum2 = addSquares(data + i + 2 * step, sum2);
        sum3 = addSquares(data + i + 3 * step, sum3);
    }
    Moments result{hn::GetLane(hn::SumOfLanes(wide, hn::Add(hn::Add(sum0, sum1), hn::Add(sum2, sum3)))),
                   hn::GetLane(hn::MinOfLanes(tag, low)), hn::GetLane(hn::MaxOfLanes(tag, high))};
    for (; i < count; ++i) {
        const double value = data[i];
        result = {result.squares + value * value, std::min(result.min, value), std::max(result.max, value)};
    }
    return result;
}

Moments floatMoments(const float* data, std::int64_t count)
{
    return moments(data, count);
}

Moments doubleMoments(const double* data, std::int64_t count)
{
    return moments(data, count);
}

const char* targetName()
{
    return HWY_TARGET == HWY_AVX3 ? "AVX-512" : hwy::TargetName(HWY_TARGET);
}

} // namespace
} // namespace backstep::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace backstep::cpu {

HWY_EXPORT(findLoop);
HWY_EXPORT(floatMoments);
HWY_EXPORT(doubleMoments);
HWY_EXPORT(sumFloats);
HWY_EXPORT(addFloats);
HWY_EXPORT(largestFloat);
HWY_EXPORT(raiseFloats);
HWY_EXPORT(targetName);

Loop vectorLoop(Primitive primitive, DType operand)
{
    return HWY_DYNAMIC_DISPATCH(findLoop)(primitive, operand);
}

Moments momentsOf(const float* data, std::int64_t count)
{
    return HWY_DYNAMIC_DISPATCH(floatMoments)(data, count);
}

Moments momentsOf(const double* data, std::int64_t count)
{
    return HWY_DYNAMIC_DISPATCH(doubleMoments)(data, count);
}

double sumOf(const float* values, std::int64_t count)
{
    return HWY_DYNAMIC_DISPATCH(sumFloats)(values, count);
}

void addEach(double* sums, const float* values, std::int64_t count)
{
    HWY_DYNAMIC_DISPATCH(addFloats)(sums, values, count);
}

float maximumOf(const float* values, std::int64_t count)
{
    return HWY_DYNAMIC_DISPATCH(largestFloat)(values, count);
}

void raiseEach(float* maxima, const float* values, std::int64_t count)
{
    HWY_DYNAMIC_DISPATCH(raiseFloats)(maxima, values, count);
}

const char* vectorInstructions()
{
    return HWY_DYNAMIC_DISPATCH(targetName)();
}

} // namespace backstep::cpu
#endif
