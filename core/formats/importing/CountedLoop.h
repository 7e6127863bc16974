#pragma once

#include "core/formats/importing/Builder.h"

namespace backstep::importing {

/// A `while` under construction that carries, in this order: a counter from 0, the state, and a list
/// for each value that it collects from every trip.
class CountedLoop {
public:
    /// The node is the principal of `outside`.
    CountedLoop(const Builder& outside, const Values& initialState);
    /// Also adds a list for each of `collectedNames`, and marks the lists among the state, inside and after the loop.
    CountedLoop(const Builder& outside, const Values& initialState, const std::vector<std::string>& collectedNames);

    Node* node() const { return m_node; }
    const Builder& predicate() const { return m_predicate; }
    const Builder& body() const { return m_body; }
    Value* counter() const { return m_body.block()->inputs().front(); }
    /// -1, -2...: an index that reads a sequence from its end.
    Value* counterFromEnd() const;
    Values state() const;

    /// Adds one more list, which is called `name_so_far` in the body and `name_list` after the loop.
    void addList(const std::string& name) const;
    /// Makes each trip put `element` into the list number `index`.
    void collect(int index, Value* element, bool atFront = false) const;
    /// Completes the body, but for the counter. `elements` go to the ends of the lists.
    void finishTrip(const Values& nextState, const Values& elements = {}) const;
    void advanceCounter() const;
    /// Completes the predicate: the loop goes on while `condition` holds and the counter is below `limit`.
    /// Either may be null.
    void continueWhile(Value* condition, Value* limit) const;
    /// Completes the counter and the predicate.
    void repeat(Value* count) const;

    Values finalState() const;
    Value* collected(int index) const { return m_node->output(1 + m_stateCount + index); }

private:
    int m_stateCount;
    Builder m_outside;
    Node* m_node;
    Builder m_predicate;
    Builder m_body;
};

} // namespace backstep::importing
