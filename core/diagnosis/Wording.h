#pragma once

#include "core/diagnosis/search/Autopsy.h"
#include "core/runtime/machine/Position.h"
#include "core/runtime/program/NodeTrace.h"

/// The sentences of findings.
namespace backstep::wording {

/// "0.25", "1e-30", "NaN", "-Inf"
std::string number(double value);
/// "backward, trip 13 of steps"
std::string moment(const Place& place);
/// " at element [1,2]", or nothing for a tensor of one element.
std::string atElement(std::int64_t element, DimsRef sizes);

/// A node as it was replayed.
struct Replay {
    const Program::NodeInfo& node;
    const NodeTrace& traced;
    const prim::Trace& trace;
    Autopsy& autopsy;
    /// Of its first result; undefined in the forward pass.
    prim::Expr incoming;
};

/// What the node read at the offending element, and what it made of that.
std::string cause(const Replay& replay, const Autopsy::Event& event);
/// How the event came about, as `Finding::mechanism` says it.
std::string mechanism(const Replay& replay, const Autopsy::Event& event, Pass pass);

} // namespace backstep::wording
