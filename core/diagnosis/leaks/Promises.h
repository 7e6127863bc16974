#pragma once

#include "core/debug/session/Debuggee.h"
#include "core/diagnosis/Diagnosis.h"
#include "core/diagnosis/leaks/AxisCut.h"

namespace backstep {

/// From "INPUT:AXIS".
AxisPromise parsePromise(AxisPromise::Kind kind, std::string_view text);
/// "--causal tokens:1"
std::string spellPromise(const AxisPromise& promise);

/// A cut along the axis that a promise names. Fails if the model has no such input, or the input no such axis.
AxisCut cutFor(const Debuggee& debuggee, const AxisPromise& promise);
/// What a promise is about, once the run has ended: the outputs that have the same axis. A training step has only its
/// loss, so there it is the prediction, which is the first value with that axis after the last layer. Fails if there is
/// nothing.
std::vector<Slot> promisedResults(const Debuggee& debuggee, const AxisPromise& promise);

} // namespace backstep
