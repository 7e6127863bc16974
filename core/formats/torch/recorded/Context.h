#pragma once

#include "core/formats/recording/Places.h"
#include "core/formats/torch/recorded/Values.h"

namespace backstep::recorded {

/// What the parts of the reader share while they turn a recording into a graph.
struct Context {
    explicit Context(const Recording& source);

    /// Appends to the current block, with the place of the current event.
    aten::Builder builder(std::string sourceOp = {}) const;
    /// A constant, in the dtype of its value.
    Value* constantOf(const aten::Builder& builder, const Contents& contents) const;
    /// Whether the current block is differentiated, which those of a `custom_gradient` are not.
    bool isAtTop() const { return block == graph->root(); }
    /// Attributes the nodes that are new since the last call to the current event.
    void claimNewNodes();

    const Recording& recording;
    std::unique_ptr<Graph> graph = std::make_unique<Graph>();
    Places places;
    Values values;
    /// How far the replay's numbers may be from the framework's for rounding alone, relative to their size.
    double tolerance = 0;

    int event = -1;
    Site site;
    Block* block = graph->root();
    /// By node id: the event that made it, whose site has its place and trip, or -1.
    std::vector<int> eventsOfNodes;
};

} // namespace backstep::recorded
