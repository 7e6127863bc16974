#pragma once

#include "ui/canvas/diagram/SectionLayout.h"

namespace backstep::canvas {

/// What the canvas is asked to show. It is a plain value, so that another thread can work on a copy.
struct DiagramRequest {
    enum class Opening : std::uint8_t { AsBefore, AsAtFirst, Everything };

    std::shared_ptr<const Graph> graph;
    std::shared_ptr<const Inference> inference;
    bool showsArithmetic = false;
    /// Whatever has a position set by hand is unfolded as well.
    Unfolded unfolded;
    Arrangement arrangement;
    std::set<Key> ordered;
    std::optional<NodeId> entered;

    // These ask for a change, and are reset when it has been made.
    Opening opening = Opening::AsAtFirst;
    /// Whatever hides these is opened.
    std::vector<NodeId> uncovered;
    /// These are placed as if they were new.
    std::set<Key> displaced;
    bool forgetsPlaces = false;
    bool choosesStacking = false;
};

/// What a diagram was made from, which the next one builds on.
struct Composition {
    std::shared_ptr<const Subject> subject;
    Viewpoint viewpoint;
    /// Every frame and group that has been seen. One that an undo brings back is as open as it was.
    std::set<Key> known;
    LayoutMemory memory;
};

/// Applies the request to `composition`, which is empty for a new graph, and lays the diagram out.
Diagram compose(const DiagramRequest& request, Composition& composition);

/// Null if the graph has no such node, or no longer.
const Node* findNode(const Graph& graph, NodeId id);

} // namespace backstep::canvas
