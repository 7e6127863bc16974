#include "core/base/Error.h"
#include "core/base/Fault.h"
#include "core/cpu/Arithmetic.h"
#include "core/cpu/Loops.h"
#include "core/tensor/Convert.h"
#include "core/tensor/Halves.h"

namespace backstep::cpu {
namespace {

template <typename T, typename Function>
Loop unaryLoop(Function /*function*/)
{
    return [](void* result, const void* first, const void*, const void*, std::int64_t count) {
        using Result = std::invoke_result_t<Function, T>;
        for (std::int64_t i = 0; i < count; ++i)
            static_cast<Result*>(result)[i] = Function{}(static_cast<const T*>(first)[i]);
    };
}

template <typename T, typename Function>
Loop binaryLoop(Function /*function*/)
{
    return [](void* result, const void* first, const void* second, const void*, std::int64_t count) {
        using Result = std::invoke_result_t<Function, T, T>;
        const auto* left = static_cast<const T*>(first);
        const auto* right = static_cast<const T*>(second);
        for (std::int64_t i = 0; i < count; ++i)
            static_cast<Result*>(result)[i] = Function{}(left[i], right[i]);
    };
}

template <typename T>
void selectLoop(void* result, const void* first, const void* second, const void* third, std::int64_t count)
{
    for (std::int64_t i = 0; i < count; ++i) {
        const T chosen = static_cast<const T*>(second)[i];
        const T other = static_cast<const T*>(third)[i];
        static_cast<T*>(result)[i] = static_cast<const std::uint8_t*>(first)[i] != 0 ? chosen : other;
    }
}

/// Squares and cubes are products, as in PyTorch.
template <typename T>
constexpr auto power = [](T base, T exponent) {
    if (exponent == 2)
        return base * base;
    return exponent == 3 ? base * base * base : std::pow(base, exponent);
};

template <typename T>
Loop floatLoop(Primitive primitive)
{
    switch (primitive) {
    case Primitive::Abs: return unaryLoop<T>([](T x) { return std::abs(x); });
    case Primitive::Floor: return unaryLoop<T>([](T x) { return std::floor(x); });
    case Primitive::Ceil: return unaryLoop<T>([](T x) { return std::ceil(x); });
    case Primitive::Round: return unaryLoop<T>([](T x) { return std::nearbyint(x); });
    case Primitive::Sqrt: return unaryLoop<T>([](T x) { return std::sqrt(x); });
    case Primitive::Exp: return unaryLoop<T>([](T x) { return std::exp(x); });
    case Primitive::Expm1: return unaryLoop<T>([](T x) { return std::expm1(x); });
    case Primitive::Log: return unaryLoop<T>([](T x) { return std::log(x); });
    case Primitive::Log1p: return unaryLoop<T>([](T x) { return std::log1p(x); });
    case Primitive::Sin: return unaryLoop<T>([](T x) { return std::sin(x); });
    case Primitive::Cos: return unaryLoop<T>([](T x) { return std::cos(x); });
    case Primitive::Tan: return unaryLoop<T>([](T x) { return std::tan(x); });
    case Primitive::Asin: return unaryLoop<T>([](T x) { return std::asin(x); });
    case Primitive::Acos: return unaryLoop<T>([](T x) { return std::acos(x); });
    case Primitive::Atan: return unaryLoop<T>([](T x) { return std::atan(x); });
    case Primitive::Tanh: return unaryLoop<T>([](T x) { return std::tanh(x); });
    case Primitive::Erf: return unaryLoop<T>([](T x) { return std::erf(x); });
    case Primitive::Div: return binaryLoop<T>([](T a, T b) { return a / b; });
    case Primitive::Rem: return binaryLoop<T>([](T a, T b) { return std::fmod(a, b); });
    case Primitive::Pow: return binaryLoop<T>(power<T>);
    default: return nullptr;
    }
}

/// The processor traps on the lowest integer over -1, so the callers leave that divisor out.
bool isMinusOne(std::int64_t divisor)
{
    if (divisor == 0)
        failForOperand("integer division by zero");
    return divisor == -1;
}

template <typename T>
Loop integerLoop(Primitive primitive)
{
    switch (primitive) {
    case Primitive::Abs: return unaryLoop<T>([](T x) { return x < 0 ? negate(x) : x; });
    case Primitive::Div: return binaryLoop<T>([](T a, T b) { return isMinusOne(b) ? negate(a) : a / b; });
    case Primitive::BitAnd: return binaryLoop<T>([](T a, T b) { return a & b; });
    case Primitive::Rem: return binaryLoop<T>([](T a, T b) { return isMinusOne(b) ? T{0} : a % b; });
    default: return nullptr;
    }
}

template <typename T>
Loop numberLoop(Primitive primitive)
{
    switch (primitive) {
    case Primitive::Neg: return unaryLoop<T>(negate);
    case Primitive::Add: return binaryLoop<T>(add);
    case Primitive::Sub: return binaryLoop<T>(subtract);
    case Primitive::Mul: return binaryLoop<T>(multiply);
    default: break;
    }
    if constexpr (std::is_floating_point_v<T>)
        return floatLoop<T>(primitive);
    else
        return integerLoop<T>(primitive);
}

template <typename T>
Loop loopOver(Primitive primitive, DType result)
{
    switch (primitive) {
    case Primitive::Cast:
        return visitDType(result,
                          []<typename To>(To) { return unaryLoop<T>([](T x) { return convertElement<To>(x); }); });
    case Primitive::Max: return binaryLoop<T>(maximum);
    case Primitive::Min: return binaryLoop<T>(minimum);
    case Primitive::Equal: return binaryLoop<T>([](T a, T b) { return a == b; });
    case Primitive::Less: return binaryLoop<T>([](T a, T b) { return a < b; });
    case Primitive::LessEqual: return binaryLoop<T>([](T a, T b) { return a <= b; });
    case Primitive::Select: return selectLoop<T>;
    default: break;
    }
    if constexpr (std::is_same_v<T, std::uint8_t>)
        return primitive == Primitive::Not ? unaryLoop<T>([](T x) { return x == 0; }) : nullptr;
    else
        return numberLoop<T>(primitive);
}

} // namespace

Loop plainLoop(Primitive primitive, DType operand, DType result)
{
    if (primitive == Primitive::Random)
        return binaryLoop<std::uint64_t>([](std::uint64_t key, std::uint64_t at) { return randomUniform(key, at); });
    if (primitive == Primitive::RoundFloat16)
        return unaryLoop<float>([](float x) { return roundToFloat16(x); });
    if (primitive == Primitive::RoundBFloat16)
        return unaryLoop<float>([](float x) { return roundToBFloat16(x); });
    return visitDType(operand, [&]<typename T>(T) {
        // Compilers vectorise loops over bytes, but not over bools.
        return loopOver<std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>>(primitive, result);
    });
}

} // namespace backstep::cpu
