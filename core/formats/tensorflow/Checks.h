#pragma once

#include "core/formats/tensorflow/Source.h"

#include <set>

/// Stopping a run where TensorFlow raises. Nothing need read a check, so checks are looked for apart from results.
namespace backstep::tensorflow {

/// By id, whether the results read or wait for a node, so that TensorFlow runs it.
std::vector<bool> awaitedByResults(const Body& flat);

class CheckFinder {
public:
    explicit CheckFinder(const GraphDef& definition);

    /// The ids of the nodes of `flat` that are checks, or that run a function with one. In the file's own graph
    /// TensorFlow runs only those that the results read or wait for.
    std::vector<int> checksOf(const Body& flat, bool isFunction) const;

private:
    std::set<std::string_view> m_checkingFunctions;
};

/// Stops the run unless `low <= x <= high`. A bound may be `none`. `what` starts the message: "the segment".
void requireWithin(const Source& tf, Value* x, Value* low, Value* high, const std::string& what);
/// Makes the node that gives `result` stop where TensorFlow's operator does. Gives `result`.
Value* checked(Value* result);
void addChecks(Table& table);

/// `texts` are the string constants, which a graph of ours does not hold.
void lowerAssert(const Source& tf, const std::map<const Value*, std::string>& texts);

/// TensorFlow puts each Assert into a branch on its own condition. Taking it out spares a wait for the device.
void hoistGuardedAsserts(Graph& graph);

} // namespace backstep::tensorflow
