#pragma once

#include <cstdint>
#include <string_view>

namespace backstep {

struct Routine;

/// The few things that operators are made of. Floats follow IEEE 754 and C's <math.h>, NaN, Inf and
/// signed zeros included. Integers wrap. Operands of one primitive share a dtype unless noted. Complex numbers are
/// taken wherever they have a meaning, and are turned into real ones before any kernel is made (`RealTrace`).
enum class Primitive : std::uint8_t {
    Input,
    Constant,

    // Elementwise.
    Iota, ///< The element's position in row-major order, as int64.
    Cast, ///< As `convertElement`.
    Neg,
    Abs,   ///< Real, also of a complex number.
    Not,   ///< Of bools.
    Floor, ///< This and the following unary ones take floats.
    Ceil,
    Round,        ///< Halves go to the even neighbour.
    RoundFloat16, ///< To the nearest number of that type, or to Inf. Of float32.
    RoundBFloat16,
    Sqrt,
    Exp,
    Expm1,
    Log,
    Log1p,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Tanh,
    Erf,
    Add, ///< Arithmetic takes integers and floats.
    Sub,
    Mul,
    Div,    ///< Integers round towards zero. A zero divisor gives 0 and is a fault, like a bad index.
    Rem,    ///< With the dividend's sign, as `fmod` and `%`. A zero integer divisor is as for Div.
    BitAnd, ///< Of integers.
    Pow,    ///< Of floats.
    Max,    ///< NaN if either is. For bools, "or".
    Min,    ///< NaN if either is. For bools, "and".
    Equal,  ///< Comparisons take any dtype and give bool.
    Less,
    LessEqual,
    Random,      ///< `randomUniform` of an int64 key and an int64 counter, as float32.
    Select,      ///< Of a bool and two values.
    MakeComplex, ///< Of its two real parts.
    RealPart,    ///< These three take complex numbers only.
    ImaginaryPart,
    Conjugate,

    // Reductions, which keep the reduced axes with size 1. Over nothing they give their identity.
    ReduceSum,
    ReduceProduct,
    ReduceMax, ///< NaN if any is. Takes bools too.
    ReduceMin,

    CumulativeSum,
    MatMul,
    Gather,
    Scatter,
    Concat,
    Update,
    Library, ///< A `Routine` for each entry of a batch. The last axis holds an entry's results, one after another.

    // Views.
    Reshape,
    Permute,
    Broadcast,
    Slice,
    Detach,
    Custom, ///< Its first operand, with a gradient rule of its own.

    Fetch, ///< A plan's argument, brought to the host.
};

constexpr bool isElementwise(Primitive primitive)
{
    return primitive >= Primitive::Iota && primitive <= Primitive::Conjugate;
}

constexpr bool isReduction(Primitive primitive)
{
    return primitive >= Primitive::ReduceSum && primitive <= Primitive::ReduceMin;
}

constexpr bool isView(Primitive primitive)
{
    return primitive >= Primitive::Reshape && primitive <= Primitive::Custom;
}

/// "reduce_sum"
std::string_view primitiveName(Primitive primitive);

/// How a write treats what is already there. Only a scatter takes those after Add.
enum class Combine : std::uint8_t { Replace, Add, Multiply, Max, Min };

/// A number in [0, 1) that depends on nothing but its arguments: SplitMix64's output function.
constexpr float randomUniform(std::uint64_t key, std::uint64_t counter)
{
    std::uint64_t bits = key + (counter + 1) * 0x9E3779B97F4A7C15U;
    bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
    return static_cast<float>((bits ^ (bits >> 31U)) >> 40U) * 0x1p-24F;
}

} // namespace backstep
