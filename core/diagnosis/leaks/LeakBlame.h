#pragma once

#include "core/debug/session/Debuggee.h"
#include "core/diagnosis/leaks/AxisCut.h"

namespace backstep {

struct LeakBlame {
    const Node* node = nullptr;
    /// Just after it.
    Position position;
    /// It has sent the two runs different ways.
    bool decides = false;
};

/// For a cut that moves the kept positions of `result`, a value of the root block: the node that lets the change
/// through.
///
/// It runs the model with and without the change, side by side. A value is *sound* if it has an axis of the cut's
/// length along which the kept positions stay. The node to blame is the first, since the last sound value on the way,
/// that mixes changed elements with others or gives a value that has such an axis and is not sound.
std::optional<LeakBlame> blameLeak(Debuggee& debuggee, const AxisCut& cut, Slot result);

} // namespace backstep
