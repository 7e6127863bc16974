#pragma once

#include "core/tensor/TensorList.h"

/// What expressions compute. It is all done on the host in float64, so that looking cannot overflow
/// where the program did not.
namespace backstep {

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
