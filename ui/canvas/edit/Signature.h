#pragma once

#include "core/project/editing/Edits.h"
#include "ui/canvas/scene/DiagramScene.h"

namespace backstep::canvas {

class Stage;

/// A block's input or output, which is drawn as a pill, in the terms that the edits of ports use.
struct SignaturePort {
    const Block* block = nullptr;
    edits::Side side = edits::Side::Inputs;
    int position = 0;

    /// Nothing for another box, or for a pill that cannot be removed or moved, such as a loop's "go on".
    static std::optional<SignaturePort> of(const Diagram& diagram, int box);

    int count() const;
    /// The value whose name the pill shows. Null for an output that is not wired.
    const Value* namedValue() const;
    Edit removal() const { return edits::removePort(idOf(*block), side, position); }
    /// Makes the edit that moves the port. From then on, the frame's ports are drawn in the order of its signature.
    Edit reordering(int to, Stage& stage) const;
};

/// The dtype of the model's first float input, or else f32.
DType usualFloatType(const Graph& graph);
/// What a click on a "+" does.
Edit additionOf(const Block& block, edits::Side side, const Subject& subject);
/// The edit that removes the selected nodes and ports, or else the selected wire. It is empty if nothing is selected.
std::optional<Edit> removalOf(const DiagramScene& scene, const std::vector<NodeId>& nodes, bool heal);

} // namespace backstep::canvas
