#pragma once

#include "core/diagnosis/search/ValueSweep.h"

namespace backstep {

/// Follows non-finite elements of gradients back through the backward pass, which means through the graph in its own
/// order. Where they come from values, it sets those aside for a ValueSweep.
///
/// A gradient is a sum, with a *share* from each node that reads the value. Its marks are offered to every share.
class GradientSweep {
public:
    /// The shares of a gradient are finite, and their sum is not.
    struct Overflow {
        Slot slot = 0;
        /// Just after the share that tipped it over.
        Position position;
        const Node* node = nullptr;
        /// Of the elements, as they are there.
        Tensor mask;
        Concern concern;
    };

    GradientSweep(Passages& passages, Masks& masks, NodeFollower& follower, ValueSweep& values,
                  ValueSweep::Listener& listener);

    /// Marks a gradient as it stands at the debuggee's position.
    void mark(Slot slot, Trail trail);
    /// From the debuggee's position back to the start of the backward pass. Gives the earliest overflow of each sum.
    std::vector<Overflow> run();

private:
    struct Share {
        Position position;
        const Node* node = nullptr;
    };

    struct Sum {
        Trail trail;
        /// Whether a share is non-finite at a marked element.
        bool isExplained = false;
        /// Until then, the shares that have been looked at; latest first.
        std::vector<Share> shares;
    };

    bool isMarked(const std::vector<Slot>& slots) const;
    void noteShare(Slot slot, bool explains, const Position& position, const Program::NodeInfo& node);
    Trail offer(Slot slot, const Datum& share, const Position& position, const Program::NodeInfo& node);
    void close(Slot slot);
    void closeBlock(const Program::BlockInfo& block);
    void closeFiniteCaptures(const Program::NodeInfo& loop, const Position& gap);
    std::optional<Overflow> locate(Slot slot, const Sum& sum);

    /// `start` is the debuggee's position if that lies in this pass, and else null.
    void sweepBlock(const Passage& passage, Position gap, const Position* start);
    void crossNode(const Passage& passage, const Program::NodeInfo& node, const Position& before);
    void crossListOperator(const Passage& passage, const Program::NodeInfo& node, const Position& before);
    void crossCustomGradient(const Program::NodeInfo& node, const Position& before, bool hasEnded);
    void crossFrame(const Passage& passage, const Program::NodeInfo& node, const Position& before,
                    const Position* start);

    Passages& m_passages;
    const Program& m_program;
    Masks& m_masks;
    NodeFollower& m_follower;
    ValueSweep& m_values;
    ValueSweep::Listener& m_listener;
    /// By slot, at the gap that the sweep has reached.
    std::vector<Sum> m_sums;
    /// For each slot, the earliest sum that no share explains.
    std::map<Slot, Sum> m_unexplained;
};

} // namespace backstep
