#pragma once

#include "core/ir/Graph.h"

#include <compare>

namespace backstep {

enum class Pass : std::uint8_t { Forward, Backward };

/// A moment of a run: a gap between two nodes, on one trip of each enclosing loop. The backward pass
/// crosses the same gaps in the opposite order, but for those of predicates. At a `custom_gradient` it runs
/// the backward block, from first node to last. Positions are ordered by time, with no need to run anything.
struct Position {
    struct Level {
        /// From 0; always 0 outside loops. The predicate's last trip is the trip count.
        std::int64_t trip = 0;
        /// Which of its owner's blocks.
        int block = 0;
        /// In the last level, the number of nodes before the gap; in others, the node that is entered.
        int index = 0;
        bool isBackwardBlock = false;

        auto operator<=>(const Level&) const = default;
    };

    Pass pass = Pass::Forward;
    /// The root block first.
    std::vector<Level> levels{Level{}};

    /// The end of the backward pass.
    static Position end() { return {Pass::Backward}; }

    /// What the nodes here do. In a backward block they compute values, in their own order, so this is `Forward`.
    Pass localPass() const;

    bool operator==(const Position&) const = default;
    std::strong_ordering operator<=>(const Position& other) const;
};

/// A position as users think of it.
struct Place {
    struct Loop {
        const Node* node = nullptr;
        std::int64_t trip = 0;
    };

    Pass pass = Pass::Forward;
    const Block* block = nullptr;
    /// The node that has just run, in this pass. Null on entering the block.
    const Node* node = nullptr;
    /// Outermost first.
    std::vector<Loop> loops;

    /// As `Position::localPass`.
    Pass localPass() const;
    Dims trips() const;
    /// "backward, steps trip 13"
    std::string describeTrips() const;
    /// "backward, steps trip 13: sqrt (tracker.py:22)"
    std::string toString() const;
};

Place placeOf(const Graph& graph, const Position& position);
/// "sqrt /Sqrt (tracker.py:22)"
std::string describeNode(const Node& node);

/// The loops around `block`, outermost first.
std::vector<const Node*> enclosingLoops(const Block& block);
/// Just after `node` has run in `pass`; `trips` has one entry per enclosing loop. For the hidden param
/// node, the first gap of its block; for the return node, the last. A node of a backward block runs only once, in the
/// backward pass, whatever `pass` says.
Position positionAfter(const Node& node, DimsRef trips, Pass pass);
/// Just before `node` runs in `pass`.
Position positionBefore(const Node& node, DimsRef trips, Pass pass);

} // namespace backstep
