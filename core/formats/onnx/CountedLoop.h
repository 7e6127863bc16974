#pragma once

#include "core/formats/onnx/Building.h"

namespace backstep::onnx {

/// A `while` under construction that carries, in this order: a counter from 0, the state, and a list
/// for each value that it collects from every trip.
class CountedLoop {
public:
    CountedLoop(const Builder& outside, const Values& initialState, const std::vector<std::string>& collectedNames);

    Node* node() const { return m_node; }
    const Builder& predicate() const { return m_predicate; }
    const Builder& body() const { return m_body; }
    Value* counter() const { return m_body.block()->inputs().front(); }
    /// -1, -2...: an index that reads a sequence from its end.
    Value* counterFromEnd() const;
    Values state() const;

    /// Completes the body, but for the counter.
    void finishTrip(const Values& nextState, const Values& collected) const;
    void advanceCounter() const;
    /// Appends `counter < limit` to the predicate.
    Value* isBelow(Value* limit) const;
    /// Completes the counter and the predicate.
    void repeat(Value* count) const;

    Values finalState() const;
    Value* collected(int index) const { return m_node->output(1 + m_stateCount + index); }

private:
    int m_stateCount;
    Node* m_node;
    Builder m_predicate;
    Builder m_body;
};

} // namespace backstep::onnx
