#pragma once

#include "ui/canvas/scene/DiagramScene.h"

#include <functional>

namespace backstep::canvas {

/// What lies under the pointer. Of a frame only the header counts: the rest is canvas.
struct Hit {
    const Box* box = nullptr;
    const Wire* wire = nullptr;

    /// What the wire carries, or the first result of the box. May be null.
    const Value* value() const;
};

/// A section, with the box that it belongs to.
struct Container {
    const Box* frame = nullptr;
    const Section* section = nullptr;
    /// The block that the nodes belong to. It is set for a group's section too.
    const Block* block = nullptr;
};

Hit hitAt(const DiagramScene& scene, const QPointF& point);
const Wire* wireAt(const DiagramScene& scene, const QPointF& point, double reach);
/// The nearest connector within `reach` that `wanted` accepts.
const Connector* connectorAt(const Diagram& diagram, const QPointF& point, double reach,
                             const std::function<bool(const Connector&)>& wanted = {});
/// The innermost section at a point, leaving out the frames in `ignored`. If one frame is shown alone, a point outside
/// it counts as in its body.
Container containerAt(const Diagram& diagram, const QPointF& point, const std::set<int>& ignored = {});
Container containerOf(const Diagram& diagram, int box);
int indexOf(const Diagram& diagram, const Box& box);

} // namespace backstep::canvas
