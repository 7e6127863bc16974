#pragma once

#include "core/ir/Graph.h"

namespace backstep {

/// What the framework computed for a recorded step, which its replay is checked against.
struct RecordedRun {
    struct Gradient {
        /// Of the input or parameter.
        std::string name;
        double norm = 0;
        bool isFinite = true;
    };

    struct CheckedValue {
        double norm = 0;
        /// "train.py:12, trip 3"
        std::string place;
        Provenance provenance;
    };

    /// The step with no loop rolled, whose outputs are the norms of the values that the recorder measured.
    struct Probe {
        std::unique_ptr<Graph> graph;
        /// For each output, in the order in which the step computed them.
        std::vector<CheckedValue> values;
    };

    /// It holds for this very graph, and so not for one that an edit has made from it.
    std::weak_ptr<const Graph> graph;
    /// The sum of the first output.
    std::optional<double> loss;
    std::vector<Gradient> gradients;
    /// What ended the step before it had a loss, or nothing.
    std::string exception;
    /// How far the replay's numbers may be from these for rounding alone, relative to their size.
    double tolerance = 0;
    /// Empty once the recording has been saved as a graph.
    std::function<Probe()> probe;
};

/// Null unless the graph is that of a recording, unedited.
const RecordedRun* recordedRunOf(const Graph& graph);
void setRecordedRun(const std::shared_ptr<Graph>& graph, RecordedRun run);

} // namespace backstep
