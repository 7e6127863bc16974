#pragma once

#include "core/formats/torch/aten/Emitter.h"
#include "core/ops/Checks.h"

/// Stopping a run where PyTorch raises.
namespace backstep::aten {

/// Stops the run where `failed`, a Bool or a tensor of bools, holds.
void raiseWhere(const Emitter& emit, const Symbol& failed, const Symbol& message);
/// Stops the run unless `low <= x <= high`, for a number or each element of a tensor. A bound may be None.
/// `what` starts the message: "the class". Gives `x`.
Symbol requiredWithin(const Emitter& emit, const Symbol& x, const Operand& low, const Operand& high,
                      const std::string& what);
/// Makes the node that gives `result` stop where PyTorch's operator does. Gives `result`.
Symbol checked(Symbol result);
/// Makes the node that gives `result` stop if that could not be stored in `target`, as `target += other` must.
void checkInPlace(const Symbol& target, const Symbol& result);

} // namespace backstep::aten
