#pragma once

#include "core/tensor/TensorList.h"

#include <complex>

/// What expressions compute. It is all done on the host in float64 or complex128, so that looking cannot overflow
/// where the program did not.
namespace backstep {

using ComplexNumber = std::complex<double>;

struct NamedFunction {
    std::string_view name;
    Tensor (*apply)(const Datum&);
};

std::span<const NamedFunction> expressionFunctions();
/// Null if there is none.
const NamedFunction* findFunction(std::string_view name);

struct InfixOperator {
    std::string_view symbol;
    /// Higher binds tighter.
    int precedence = 0;
    DType result = DType::Float64;
    double (*apply)(double, double) = nullptr;
    /// Null where it has no meaning. A bool is the real part.
    ComplexNumber (*applyToComplex)(ComplexNumber, ComplexNumber) = nullptr;
};

/// A symbol comes before those that it begins with.
std::span<const InfixOperator> infixOperators();
/// Broadcasts as NumPy does.
Tensor applyInfix(const InfixOperator& infix, const Tensor& left, const Tensor& right);

enum class IndexKind : std::uint8_t { Single, Range, Ellipsis };

/// One entry of `x[2, 1:5:2, ...]`. `Number` is whatever gives an integer.
template <typename Number>
struct BasicIndex {
    IndexKind kind = IndexKind::Single;
    std::optional<Number> start;
    std::optional<Number> stop;
    std::optional<Number> step;
};
using SliceIndex = BasicIndex<std::int64_t>;

/// As in NumPy; a tensor's result is a view. The first index of a list picks an element.
Datum subscripted(const Datum& datum, ArrayRef<SliceIndex> indices);

/// Fails, with advice, for a list.
const Tensor& tensorOf(const Datum& datum);

} // namespace backstep
