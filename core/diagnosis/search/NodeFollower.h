#pragma once

#include "core/diagnosis/search/Backtrace.h"
#include "core/diagnosis/search/NodeReplay.h"
#include "core/diagnosis/search/Trail.h"

namespace backstep {

/// One thing that a node computes on one trip: a result, or in the backward pass its share of an operand's gradient.
struct Visit {
    Visit(Passages& passages, const Passage& passage, const Position& gap, int port);

    const Program::NodeInfo* node = nullptr;
    /// The gap before the node in the graph's order. Its pass tells which of the two is meant.
    Position before;
    /// The position of that result, or of that operand.
    int target = 0;
    /// What it is computed from: the operands and the random key, and for a gradient the results and their gradients.
    std::vector<Tensor> sources;

    bool isOfGradient() const { return before.localPass() == Pass::Backward; }
    /// Just after the node has run.
    Position moment() const;
    Slot targetSlot() const { return (isOfGradient() ? node->inputs : node->outputs)[target]; }
    /// `noSlot` for the random key.
    Slot slotOfSource(int source) const;
    int firstGradientSource() const { return countOf(node->inputs) + 1 + countOf(node->outputs); }
    Tensor recompute(Passages& passages, int source) const;
    /// Records it in a replay that begins with the sources. Undefined for an operand that gets no gradient.
    prim::Expr traceIn(NodeReplay& replay) const;
    /// Where a Backtrace in that replay arrives for a source, if it can.
    prim::Expr sourceIn(const NodeReplay& replay, int source) const;
};

/// An event of a Backtrace that has turned out to mark something.
struct Sighting {
    Visit visit;
    Backtrace::Event::Kind kind = Backtrace::Event::Kind::Birth;
    /// Counted from the node's first.
    int instruction = 0;
    /// The backward step has only computed again what the node computed going forwards.
    bool repeatsForward = false;
    Tensor mask;
};

/// Takes trails back across single nodes.
class NodeFollower {
public:
    struct Outcome {
        /// Whether any source was marked, or anything was sighted.
        bool leadsOn = false;
        /// The earliest in the node.
        std::shared_ptr<const Sighting> birth;
        /// Whether an Inf is the operator's own.
        bool isSupplied = false;
        /// That of the trail, with this node and its conversion.
        Concern concern;
    };

    /// `following` is Reads or NonFinite.
    NodeFollower(Passages& passages, Masks& masks, Following following);

    /// Adds to `trails`, which has one for each source. Unless `isExact`, `trail` may mark elements that are finite in
    /// what is visited, as it does for one share of a gradient.
    Outcome cross(const Visit& visit, Trail trail, bool isExact, std::vector<Trail>& trails);

private:
    /// `masks` are those that the sources have so far, and then the one to follow.
    ReplayPlans::Outcome run(const Visit& visit, Following following, const Backtrace::Marks& how,
                             std::vector<Tensor> masks);
    ReplayPlans::Outcome runCheapest(const Visit& visit, const Backtrace::Marks& how, std::vector<Tensor> masks);

    Passages& m_passages;
    Masks& m_masks;
    Following m_following;
    ReplayPlans m_plans;
    /// Where trying the NaNs alone first has not paid: there was a doubt, or the node only moves elements.
    std::set<std::tuple<const Program::NodeInfo*, bool, int>> m_skipsShortcut;
};

} // namespace backstep
