#pragma once

#include "core/base/Fault.h"
#include "core/primitives/Expr.h"

/// Stopping a run for the elements of an operand, without waiting for the device.
///
/// A check leaves a *guard* in the trace: an integer division whose divisor is 0 where the check fails. Every plan of
/// the forward pass computes its guards, and a device reports one as it does any fault. Only when the run has found
/// the node does it fetch the operands, to put the reason into words.
namespace backstep::prim {

/// Makes a message from the quoted values, as text.
using Wording = std::function<std::string(const std::vector<std::string>& quoted)>;

/// Stops the run if any of the bools `failed` holds. A `quoted` value of the same shape is given at the first such
/// element, and any other whole.
void stopWhere(Expr failed, Fault::Kind kind, ArrayRef<Expr> quoted, Wording wording);
/// The same for what the operator's own work faults on. It only supplies the words, and so costs a run nothing.
void explainWhere(Expr failed, ArrayRef<Expr> quoted, Wording wording);

/// The instructions that a plan of the forward pass must compute, though nothing reads them.
std::vector<int> guardsOf(const Trace& trace);
/// A host tensor for a message: "-1", "[2, 3]", or the type of a large one.
std::string spelledOut(const Tensor& tensor);

} // namespace backstep::prim
