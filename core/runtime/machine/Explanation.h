#pragma once

#include "core/base/Fault.h"
#include "core/jit/Device.h"
#include "core/runtime/machine/Position.h"

namespace backstep {

class Machine;

/// A device knows only that something faulted. Given a machine just before the node at fault, this asks the node's
/// checks for the reason in the user's terms. It gives `reported` back if none of them has one.
Fault explainFault(const Machine& machine, const Fault& reported);

/// What the node's operator has to say about a NaN or an Inf that it made from these operands, or nothing. An input
/// that is left out is an undefined tensor.
std::string explainNonFinite(const Node& node, ArrayRef<Tensor> operands, Pass pass, Device& device);

} // namespace backstep
