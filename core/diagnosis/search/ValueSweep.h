#pragma once

#include "core/diagnosis/search/NodeFollower.h"

namespace backstep {

/// Follows marked elements of values back in time, through nodes, lists and frames, to what the run was given. It
/// visits only the passes and the nodes that a mark leads to, each once.
class ValueSweep {
public:
    /// A marked value that no node computed.
    struct Source {
        enum class Kind : std::uint8_t { Input, Constant, WhatIf };

        Kind kind = Kind::Input;
        Slot slot = 0;
        Position position;
        Tensor tensor;
    };

    class Listener {
    public:
        virtual ~Listener() = default;

        virtual void crossed(const NodeFollower::Outcome& outcome) = 0;
        virtual void reached(const Source& source, const Trail& trail) = 0;
    };

    ValueSweep(Passages& passages, Masks& masks, NodeFollower& follower, Listener& listener);

    /// Sets marks aside for the sweep, on `slot` as a node at the gap `reader` sees it.
    void mark(Slot slot, const Position& reader, Trail trail);
    /// No more will be set aside for this trip of a loop. If that is the same as for the trip before, it is held once.
    void finishTrip(int body, const Position& inside);

    /// Follows all that was set aside in the forward pass.
    void run();
    /// Follows what was set aside in one pass through a backward block. Gives the trails of the block's inputs.
    std::vector<Trail> runBackwardBlock(const Program::NodeInfo& owner, const Position& end);

private:
    /// What is set aside for a pass, and for as many trips before it as are alike.
    struct Waiting {
        std::map<Slot, Trail> trails;
        std::int64_t earlierTrips = 0;
    };

    bool endsHere(Slot slot, const Position& reader, const Trail& trail);
    void give(Slot slot, const Position& reader, Trail trail);
    std::vector<Trail> take(const std::vector<Slot>& slots);
    void takeUpWaiting(const Position& end);
    std::optional<Position::Level> latestWaitingIn(const Position& beforeFrame) const;

    void sweepBlock(int index, const Position& end);
    void crossNode(const Passage& passage, const Program::NodeInfo& node, const Position& before);
    void crossListOperator(const Passage& passage, const Program::NodeInfo& node, const Position& before);
    void crossFrame(const Passage& passage, const Program::NodeInfo& node, const Position& before);

    Passages& m_passages;
    const Program& m_program;
    Masks& m_masks;
    NodeFollower& m_follower;
    Listener& m_listener;
    /// By slot, at the gap that the sweep has reached.
    std::vector<Trail> m_trails;
    /// By the end of the pass.
    std::map<Position, Waiting> m_waiting;
};

} // namespace backstep
