#pragma once

#include "core/debug/curves/Series.h"

namespace backstep {

/// Why a session is where it is.
enum class StopReason : std::uint8_t {
    Arrived, ///< Where the step or the seek was to lead, or the nearest position after it that the run has.
    Breakpoint,
    Interrupted,
    Start,
    End,
    Failed,  ///< Just before the node that cannot run.
    Runaway, ///< In a loop that passed the trip limit.
};

struct Stop {
    StopReason reason = StopReason::Start;
    /// For Breakpoint.
    int breakpoint = 0;
    /// For Failed and Runaway.
    std::optional<NodeId> node;
    std::string message;

    /// Whether the run cannot go on from here.
    bool isFailure() const { return reason == StopReason::Failed || reason == StopReason::Runaway; }
};

/// One execution of a loop: the one in progress, or else the latest.
struct LoopStatus {
    /// Set while the position is inside the loop.
    std::optional<std::int64_t> trip;
    /// Known once the execution has ended, so always in the backward pass.
    std::optional<std::int64_t> tripCount;
    /// What the predicate said last; in the backward pass, what it said before this trip.
    std::optional<bool> predicate;
};

struct ValueStatus {
    /// With stride properties.
    Type type;
    /// Of a list.
    std::optional<std::int64_t> length;
    std::optional<Summary> summary;
    /// The element of a tensor that has one.
    std::optional<double> scalar;
    /// As much as has arrived so far.
    std::optional<Summary> gradient;
};

struct NodeProfile {
    NodeId node = 0;
    std::int64_t runs = 0;
    double forwardSeconds = 0;
    double backwardSeconds = 0;
    /// Of its results, in its largest run.
    std::size_t bytes = 0;
};

/// A session's state in plain values, safe to hand to another thread.
struct Snapshot {
    Position position;
    /// The latest position that the run has reached.
    Position frontier;
    Stop stop;
    std::map<NodeId, LoopStatus> loops;
    /// The block that each `if` took.
    std::map<NodeId, int> branches;
    /// The values computed so far in the blocks around the position.
    std::map<ValueId, ValueStatus> values;
    /// Of every carried and watched float value, up to the frontier.
    std::vector<Curves> curves;
    /// The trips that each loop has made up to the frontier, over all its executions.
    std::map<NodeId, std::int64_t> totalTrips;
    std::size_t historyBytes = 0;
    std::size_t historyBudget = 0;
};

} // namespace backstep
