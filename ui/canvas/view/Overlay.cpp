#include "ui/canvas/view/Overlay.h"

#include "ui/canvas/scene/BoxPainter.h"

namespace backstep::canvas {

void Overlay::setSnapshot(std::shared_ptr<const Snapshot> snapshot)
{
    // A snapshot without values comes from a run in progress, which moves too fast for the camera to follow.
    const std::shared_ptr<const Snapshot>& previous = m_stage.annotations.snapshot;
    const bool follows = snapshot && !snapshot->values.empty() &&
                         (!previous || previous->values.empty() || previous->position != snapshot->position ||
                          previous->stop.reason != snapshot->stop.reason);
    m_stage.annotations.snapshot = std::move(snapshot);
    m_stage.annotate();
    if (!follows || !m_stage.request.graph)
        return;
    const Place place = placeOf(*m_stage.request.graph, m_stage.annotations.snapshot->position);
    const Node* entered = m_stage.request.entered ? m_stage.findNode(*m_stage.request.entered) : nullptr;
    if (entered && place.node && !liesIn(*place.node, *entered))
        m_stage.showFromStart(std::nullopt);
    m_stage.whenLaidOut([this] {
        const DiagramScene& scene = *m_stage.scene();
        if (const int box = scene.marks().current; box >= 0)
            m_stage.camera.bringIntoView(handleOf(scene.diagram().boxes[box]) |
                                         (scene.marks().failed >= 0 ? scene.calloutRect() : QRectF()));
    });
}

void Overlay::setBreakpoints(std::set<NodeId> nodes)
{
    m_stage.annotations.breakpoints = std::move(nodes);
    m_stage.annotate();
}

void Overlay::setFindings(std::map<NodeId, QString> titles)
{
    m_stage.annotations.findings = std::move(titles);
    m_stage.annotate();
}

void Overlay::setKernels(std::map<NodeId, std::pair<int, QString>> kernels)
{
    m_stage.annotations.kernels = std::move(kernels);
    m_stage.annotate();
}

} // namespace backstep::canvas
