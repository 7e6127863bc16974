#pragma once

#include "core/base/Fault.h"

namespace backstep {

class Machine;

/// A device knows only that something faulted. Given a machine just before the node at fault, this asks the node's
/// checks for the reason in the user's terms. It gives `reported` back if none of them has one.
Fault explainFault(const Machine& machine, const Fault& reported);

} // namespace backstep
