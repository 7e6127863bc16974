#pragma once

#include "core/base/Error.h"
#include "core/ops/Family.h"

/// Checking and reading what an operator is given. `what` names the operand in messages.
namespace backstep::ops {

/// "f32[2,3]"
std::string typeOf(Expr x);

/// The operands in one dtype; undefined ones stay so. A mix is refused, except that of float32 and
/// float64, which PyTorch's exporter writes. It widens, unless only scalars would widen a tensor.
Exprs promoted(ArrayRef<Expr> operands);
/// `values` for writing into `target`, whose dtype stays.
Expr storableIn(Expr target, Expr values);
/// `values` as Python assigns them to a part of this dtype and these sizes.
Expr assignable(Expr values, DType dtype, DimsRef sizes);

void requireFloat(Expr x, std::string_view what);
void requireBool(Expr x, std::string_view what);
void requireRank(Expr x, int rank, std::string_view what);
void requireRankAtLeast(Expr x, int rank, std::string_view what);
void requireSizes(Expr x, DimsRef sizes, std::string_view what);
/// `x` must broadcast to `sizes` without enlarging them.
void requireBroadcastsTo(Expr x, DimsRef sizes, std::string_view what);

/// The only element, with rank 0.
Expr asScalar(Expr x, std::string_view what);
/// uint8 as bool, which is how PyTorch reads an index or a condition of that dtype. Anything else stays as it is.
Expr withBytesAsMask(Expr x);
/// Integers of either width, as int64.
Expr asIndices(Expr x, std::string_view what);
/// A list of integers, or a single one, as int64 of rank 1.
Expr asIndexList(Expr x, std::string_view what);

// These `prim::read`, so they are for what decides a shape.
Dims readIntegers(Expr x, std::string_view what);
std::int64_t readInteger(Expr x, std::string_view what);

/// Positions, in the given order. An axis that comes twice is refused.
Dims normalizeAxes(DimsRef axes, int rank);
/// A string attribute that must be one of `choices`.
std::string_view choice(const Call& call, std::string_view name, ArrayRef<std::string_view> choices);
/// The optional attribute `dtype`.
DType dtypeOr(const Call& call, DType fallback);

} // namespace backstep::ops
