#pragma once

#include "core/debug/session/Snapshot.h"
#include "ui/canvas/DisplayNames.h"

namespace backstep::ui {

/// What a plot shows: the norms in one loop, of values or of their gradients, by rising ordinal.
struct PlotData {
    /// Neighbouring trips on which a norm is NaN or Inf.
    struct Stretch {
        std::int64_t first = 0;
        std::int64_t last = 0;
    };

    struct Line {
        ValueId value = 0;
        /// As the graph spells it, and as the canvas does.
        QString name;
        QString label;
        /// Where a series is thinned, its extremes and its first non-finite sample.
        std::vector<Series::Sample> samples;
        std::vector<Stretch> nonFinite;
        /// The samples of the run before the last edit.
        std::vector<Series::Sample> formerSamples;
    };

    Pass pass = Pass::Backward;
    NodeId loop = 0;
    QString loopLabel;
    bool isNested = false;
    std::int64_t tripCount = 0;
    std::int64_t formerTripCount = 0;
    std::vector<Line> lines;
    /// The ordinal of the trip that the position is in, if it is in the loop.
    std::optional<std::int64_t> currentOrdinal;

    static PlotData of(const Graph& graph, const DisplayNames& names, const Snapshot& snapshot, NodeId loop, Pass pass);

    /// Gives the lines what an earlier run recorded of the same values.
    void compareWith(const Snapshot& former);

    bool hasSamples() const;
    bool hasFormerSamples() const;
    /// The trips that either run made.
    std::int64_t tripsShown() const { return std::max(tripCount, formerTripCount); }
};

/// The loops that have curves, in the order of the graph.
std::vector<const Node*> plottedLoops(const Graph& graph, const Snapshot& snapshot);
/// The innermost loop around the position that has curves, else the first that has any.
std::optional<NodeId> likeliestLoop(const Graph& graph, const Snapshot& snapshot);

} // namespace backstep::ui
