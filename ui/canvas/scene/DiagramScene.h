#pragma once

#include "ui/canvas/scene/Marks.h"

class QPainter;

namespace backstep::canvas {

/// One diagram, ready to be painted. It can be made on any thread.
class DiagramScene {
public:
    DiagramScene(std::shared_ptr<const Subject> subject, Diagram diagram, const Annotations& annotations = {});
    DiagramScene(const DiagramScene&) = delete;
    DiagramScene& operator=(const DiagramScene&) = delete;

    const Subject& subject() const { return *m_subject; }
    const Diagram& diagram() const { return m_diagram; }
    const Marks& marks() const { return m_marks; }
    /// The diagram with its margin.
    QRectF pictureRect() const;
    /// The rectangle of the note under the node that has failed, or else under a selected one that cannot run. It may
    /// be empty.
    QRectF calloutRect() const;
    /// Whether a wire or its label comes into `area`.
    bool reaches(const Wire& wire, const QRectF& area) const;

    void annotate(const Annotations& annotations);
    /// Hides the boxes and their wires while a drag draws them elsewhere. It says whether that changes anything.
    bool lift(std::set<int> boxes, const Use& wire = {});

    /// When zoomed far out, a large diagram is drawn as its overview.
    void paint(QPainter& painter, const QRectF& area, double zoom) const;
    /// Frames, wires and nodes as hairlines and blocks, with the current node and the marked ones.
    void paintOverview(QPainter& painter, const QRectF& area, bool withWires) const;

private:
    bool isLifted(const Wire& wire) const;
    void paintWires(QPainter& painter, const QRectF& area) const;
    void paintPlaceholders(QPainter& painter, const Box& box) const;
    void paintCallout(QPainter& painter) const;
    QString calloutText() const;

    std::shared_ptr<const Subject> m_subject;
    Diagram m_diagram;
    Marks m_marks;
    /// The wires from each port.
    std::vector<std::vector<const Wire*>> m_bundles;
    /// By wire.
    std::vector<QRectF> m_wireBounds;
    std::set<int> m_liftedBoxes;
    Use m_liftedWire;
};

} // namespace backstep::canvas
