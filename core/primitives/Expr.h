#pragma once

#include "core/primitives/Primitive.h"
#include "core/tensor/Tensor.h"

#include <functional>

/// Tensor code that records itself in a Trace instead of running. Every function checks its operands
/// and fails with a message for the user. Elementwise functions broadcast, and never promote dtypes.
/// A narrow dtype is computed in the one that holds it, and so are the scalars made here, until it is `narrowed`.
namespace backstep::prim {

class Trace;

/// A tensor of known type and shape whose elements are not there yet. It may be undefined.
class Expr {
public:
    Expr() = default;
    Expr(Trace& trace, int id) : m_trace(&trace), m_id(id) {}

    bool defined() const { return m_trace != nullptr; }
    Trace& trace() const { return *m_trace; }
    int id() const { return m_id; }

    DType dtype() const;
    /// Stays valid as long as the trace.
    const Dims& sizes() const;
    int rank() const { return countOf(sizes()); }
    /// `axis` may be negative, here and below.
    std::int64_t size(std::int64_t axis) const { return sizes()[normalizeAxis(axis, rank())]; }
    std::int64_t count() const { return elementCount(sizes()); }

private:
    Trace* m_trace = nullptr;
    int m_id = -1;
};

// Making tensors.
Expr constant(Trace& trace, const Tensor& value);
Expr full(Trace& trace, DType dtype, DimsRef sizes, double value);
/// An int64 scalar.
Expr integer(Trace& trace, std::int64_t value);
/// A scalar of the dtype of `other`.
Expr scalarLike(Expr other, double value);
Expr zerosLike(Expr other);
/// 0, 1, 2, ... in row-major order, as int64.
Expr iota(Trace& trace, DimsRef sizes);

/// The elements of `x`, now: the one way for data to decide a shape. The plan then serves only runs
/// with the same elements, so read a length, never a loop counter or an offset.
Tensor read(Expr x);
/// Whether `x` is a counter, an index or a shape that the host works out with no wait for the device.
bool isOnHost(Expr x);

// Elementwise.
Expr elementwise(Primitive primitive, ArrayRef<Expr> operands);
/// A complex number loses its imaginary part, unless it becomes a bool.
/// An integer wraps at once. A float is left to be `narrowed`, so that a count or a position stays exact.
Expr cast(Expr x, DType dtype);
/// `x` rounded or wrapped to its dtype, if that is narrow. The engine does this to each node's results and gradients.
/// Instructions before `from` are known to need none.
Expr narrowed(Expr x, int from = 0);
Expr select(Expr condition, Expr ifTrue, Expr ifFalse);
Expr select(Expr condition, Expr ifTrue, double ifFalse);
Expr select(Expr condition, double ifTrue, Expr ifFalse);

// clang-format off
inline Expr operator-(Expr x) { return elementwise(Primitive::Neg, {x}); }
inline Expr operator!(Expr x) { return elementwise(Primitive::Not, {x}); }
inline Expr abs(Expr x) { return elementwise(Primitive::Abs, {x}); }
inline Expr floor(Expr x) { return elementwise(Primitive::Floor, {x}); }
inline Expr ceil(Expr x) { return elementwise(Primitive::Ceil, {x}); }
inline Expr round(Expr x) { return elementwise(Primitive::Round, {x}); }
inline Expr sqrt(Expr x) { return elementwise(Primitive::Sqrt, {x}); }
inline Expr exp(Expr x) { return elementwise(Primitive::Exp, {x}); }
inline Expr expm1(Expr x) { return elementwise(Primitive::Expm1, {x}); }
inline Expr log(Expr x) { return elementwise(Primitive::Log, {x}); }
inline Expr log1p(Expr x) { return elementwise(Primitive::Log1p, {x}); }
inline Expr sin(Expr x) { return elementwise(Primitive::Sin, {x}); }
inline Expr cos(Expr x) { return elementwise(Primitive::Cos, {x}); }
inline Expr tanh(Expr x) { return elementwise(Primitive::Tanh, {x}); }
inline Expr erf(Expr x) { return elementwise(Primitive::Erf, {x}); }

inline Expr operator+(Expr a, Expr b) { return elementwise(Primitive::Add, {a, b}); }
inline Expr operator-(Expr a, Expr b) { return elementwise(Primitive::Sub, {a, b}); }
inline Expr operator*(Expr a, Expr b) { return elementwise(Primitive::Mul, {a, b}); }
inline Expr operator/(Expr a, Expr b) { return elementwise(Primitive::Div, {a, b}); }
inline Expr rem(Expr a, Expr b) { return elementwise(Primitive::Rem, {a, b}); }
inline Expr pow(Expr a, Expr b) { return elementwise(Primitive::Pow, {a, b}); }
/// A tie shares the gradient evenly, as in PyTorch.
inline Expr maximum(Expr a, Expr b) { return elementwise(Primitive::Max, {a, b}); }
inline Expr minimum(Expr a, Expr b) { return elementwise(Primitive::Min, {a, b}); }
inline Expr operator|(Expr a, Expr b) { return maximum(a, b); }
inline Expr operator&(Expr a, Expr b) { return minimum(a, b); }
inline Expr equal(Expr a, Expr b) { return elementwise(Primitive::Equal, {a, b}); }
inline Expr operator<(Expr a, Expr b) { return elementwise(Primitive::Less, {a, b}); }
inline Expr operator<=(Expr a, Expr b) { return elementwise(Primitive::LessEqual, {a, b}); }
inline Expr operator>(Expr a, Expr b) { return b < a; }
inline Expr operator>=(Expr a, Expr b) { return b <= a; }

inline Expr operator+(Expr a, double b) { return a + scalarLike(a, b); }
inline Expr operator-(Expr a, double b) { return a - scalarLike(a, b); }
inline Expr operator*(Expr a, double b) { return a * scalarLike(a, b); }
inline Expr operator/(Expr a, double b) { return a / scalarLike(a, b); }
inline Expr operator+(double a, Expr b) { return scalarLike(b, a) + b; }
inline Expr operator-(double a, Expr b) { return scalarLike(b, a) - b; }
inline Expr operator*(double a, Expr b) { return scalarLike(b, a) * b; }
inline Expr operator/(double a, Expr b) { return scalarLike(b, a) / b; }
inline Expr equal(Expr a, double b) { return equal(a, scalarLike(a, b)); }
inline Expr operator<(Expr a, double b) { return a < scalarLike(a, b); }
inline Expr operator<=(Expr a, double b) { return a <= scalarLike(a, b); }
inline Expr operator>(Expr a, double b) { return a > scalarLike(a, b); }
inline Expr operator>=(Expr a, double b) { return a >= scalarLike(a, b); }
// clang-format on

// Of integers, or of bools.
Expr bitAnd(Expr a, Expr b);
Expr bitOr(Expr a, Expr b);
Expr bitXor(Expr a, Expr b);
Expr bitNot(Expr x);
/// Of integers. A count that is negative, or too large, shifts every bit out. A signed `x` keeps its sign on the right.
Expr shiftLeft(Expr x, Expr places);
Expr shiftRight(Expr x, Expr places);

Expr isNan(Expr x);
Expr isInf(Expr x);
/// -1, 0 or 1; 0 for NaN, as in PyTorch. For a complex number, x / |x| or 0.
Expr sign(Expr x);
/// Uniform float32 in [0, 1), decided by the int64 scalar `key`.
Expr uniform(Expr key, DimsRef sizes);

// Reductions keep their axes, with size 1. Tied extremes share the gradient evenly, as in `torch.amax`.
Expr reduce(Primitive primitive, Expr x, DimsRef axes);
Expr sum(Expr x, DimsRef axes);
/// 0, 1, ..., rank - 1
Dims allAxes(Expr x);
/// Undoes a broadcast from `sizes` by summing.
Expr sumTo(Expr x, DimsRef sizes);
Expr cumulativeSum(Expr x, std::int64_t axis);
/// Both of rank 2 or more. Leading axes broadcast.
Expr matmul(Expr left, Expr right);

// Views.
Expr reshape(Expr x, DimsRef sizes);
Expr permute(Expr x, DimsRef order);
Expr swapAxes(Expr x, std::int64_t first, std::int64_t second);
Expr broadcast(Expr x, DimsRef sizes);
Expr unsqueeze(Expr x, std::int64_t axis);
Expr squeeze(Expr x, std::int64_t axis);
Expr flip(Expr x, std::int64_t axis);
/// `length` elements, `step` apart, from `start`: an integer of one element that is an argument of
/// the plan, so it may change on every trip. A negative one counts from the end. The range is checked.
Expr slice(Expr x, std::int64_t axis, Expr start, std::int64_t length, std::int64_t step = 1);
Expr slice(Expr x, std::int64_t axis, std::int64_t start, std::int64_t length, std::int64_t step = 1);

/// `base` with the slice from `start` replaced by, or increased by, `values`. This and `scatter` cost
/// the part written, and so do their gradients and those of `slice` and `gather`.
Expr update(Expr base, std::int64_t axis, Expr start, Expr values, Combine combine = Combine::Replace,
            std::int64_t step = 1);
Expr concat(ArrayRef<Expr> parts, std::int64_t axis);
/// result[i][j] = x[i][index[i][j]] for axis 1. `index` has the sizes of `x` on the other axes (broadcast
/// it to them). Negative indices count from the end, and one out of range stops the run.
Expr gather(Expr x, std::int64_t axis, Expr index);
/// result[i][index[i][j]] = values[i][j] for axis 1, in order of j. `values` has the shape of `index`.
Expr scatter(Expr base, std::int64_t axis, Expr index, Expr values, Combine combine = Combine::Replace);

// Gradients.
Expr detach(Expr x);
/// Takes the gradient of a result and the result, and gives each operand's gradient (or an undefined
/// one), which is summed down to the operand's shape.
using GradientRule = std::function<std::vector<Expr>(Expr gradient, Expr result)>;
/// `result`, whose gradient goes to `operands` by `rule` and not through the way it was computed.
/// The rule runs later, so it must capture by value. For a complex result it multiplies by the derivative, just as
/// for a real one, and the conjugates are taken for it. What has no such derivative needs rules for its real parts.
Expr withGradient(Expr result, ArrayRef<Expr> operands, GradientRule rule);

} // namespace backstep::prim
