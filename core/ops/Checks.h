#pragma once

#include "core/ops/Operator.h"

/// How a graph says where its model's own framework raises.
///
///   require_range(x, low?, high?) {what}  stops the run at an element that is NaN or outside the bounds
///   raise {refusal}                       it stands for code that could not be imported, and not for the model's own
///   {checked}                             the operator stops where PyTorch's does, and does not go on as ONNX's does
///   {in_place}                            the position of an input whose shape and kind of number the result must keep
namespace backstep {

namespace op {
inline constexpr std::string_view RequireRange = "require_range";
} // namespace op

inline constexpr const char* checkedAttribute = "checked";
inline constexpr const char* inPlaceAttribute = "in_place";

/// Whether a node is there to stop the run, so that it is not dead though it has no results.
bool isCheck(const Node& node);
/// "the class is {}, which is out of range ({} to {})", with a gap for the value and for each bound.
std::string outOfRangeMessage(std::string_view what, bool hasLow, bool hasHigh);

namespace ops {

/// Fills each "{}" of `message` with the next of `values`.
std::string withGapsFilled(std::string_view message, const std::vector<std::string>& values);
/// Stops the run unless `low <= x <= high`. The bounds broadcast to `x`, and one may be undefined.
void requireRange(prim::Expr x, prim::Expr low, prim::Expr high, std::string_view what);
/// If the call is `checked`, stops the run unless the int64 `indices` count from the front of axes of these `sizes`.
/// With several sizes, the last axis of `indices` has an index for each.
void checkIndices(const Call& call, prim::Expr indices, DimsRef sizes);
/// Gives it the attribute `in_place`, if it is elementwise work on several operands.
void addInPlaceCheck(Operator& definition);

} // namespace ops

} // namespace backstep
