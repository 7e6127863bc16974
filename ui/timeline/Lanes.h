#pragma once

#include "core/debug/session/Snapshot.h"
#include "core/runtime/program/Inference.h"

#include <set>

namespace backstep::ui {

/// A stretch of a lane: the trips of one execution of a loop, or a run of plain nodes, in one pass.
struct Segment {
    Pass pass = Pass::Forward;
    /// The trips of the enclosing loops.
    Dims outerTrips;
    /// Null for plain nodes.
    const Node* loop = nullptr;
    /// In the order of time.
    std::vector<const Node*> nodes;
    /// The number of trips, or of nodes.
    std::int64_t cellCount = 0;
    /// The loop may go on, so that its last cell stands for a trip that has not been made yet.
    bool isOpen = false;
    /// From 0 to 1 across the lane.
    double begin = 0;
    double end = 0;
    bool isInBackwardBlock = false;

    /// As `Position::localPass`.
    Pass localPass() const { return isInBackwardBlock ? Pass::Forward : pass; }
    /// The trip of the cell that comes `cell`th in time. It is its own inverse.
    std::int64_t indexOf(std::int64_t cell) const { return localPass() == Pass::Forward ? cell : cellCount - 1 - cell; }
    double cellWidth() const { return (end - begin) / static_cast<double>(cellCount); }
    double cellBegin(std::int64_t cell) const { return begin + static_cast<double>(cell) * cellWidth(); }
    std::int64_t cellAt(double x) const;
    /// The position just after a cell's trip or node.
    Position positionOf(std::int64_t cell) const;
    /// The position just before it.
    Position startOf(std::int64_t cell) const;
};

/// One row of the timeline: the run of a block, laid out from 0 to 1.
struct Lane {
    std::vector<Segment> segments;

    /// Null if the lane is empty.
    const Segment* segmentAt(double x) const;
    /// The middle of the cell that `position` is in, or the edge that it is at. Empty outside the lane.
    std::optional<double> locate(const Position& position) const;
};

/// Lays a run out in time. The first lane holds both passes; each further one opens the current trip
/// of a loop in the lane above.
class LaneBuilder {
public:
    /// Forgets the trip counts seen so far.
    void reset() { m_tripCounts.clear(); }
    /// `inference` may be null.
    std::vector<Lane> build(const Graph& graph, const Snapshot& snapshot, const Inference* inference,
                            const std::set<NodeId>& skippedNodes);

private:
    struct Count {
        std::int64_t trips = 0;
        bool isFinal = false;
    };
    struct Sources;

    /// Appends the segments of one pass through `block`, in the order of time.
    void collect(const Sources& sources, const Block& block, const Dims& trips, Pass pass,
                 std::vector<Segment>& segments);
    Count countTrips(const Sources& sources, const Node& loop, const Dims& outerTrips);

    /// Trip counts are remembered here, since a snapshot has only that of each loop's latest execution, and loses it on
    /// going back.
    std::map<std::pair<NodeId, Dims>, Count> m_tripCounts;
};

/// How deep loops are nested in the graph.
int loopDepth(const Graph& graph);
/// The ranges of trips in `segment` on which a recorded value or gradient is NaN or Inf.
std::vector<std::pair<std::int64_t, std::int64_t>> nonFiniteTrips(const Graph& graph, const Snapshot& snapshot,
                                                                  const Segment& segment);

} // namespace backstep::ui
