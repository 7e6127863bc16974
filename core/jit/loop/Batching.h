#pragma once

#include "core/primitives/Trace.h"

/// Does the work of many trips at once, on tensors with a leading axis of trips.
namespace backstep::batching {

Dims withTrips(std::int64_t trips, DimsRef sizes);

/// The instruction `id` of `trip`, for every trip. An operand that is the same on all may lack the leading axis.
prim::Expr onEveryTrip(const prim::Trace& trip, int id, std::vector<prim::Expr> operands, std::int64_t trips);

/// The sum of every trip's product, as one product.
prim::Expr sumOfProducts(prim::Expr left, prim::Expr right);
/// Every trip's scatter along `axis` of `base`, in order, as one scatter.
prim::Expr scatterAll(prim::Expr base, int axis, prim::Expr index, prim::Expr values, Combine combine);

} // namespace backstep::batching
