#pragma once

#include "ui/canvas/scene/Marks.h"

#include <QGraphicsScene>

namespace backstep::canvas {

/// The items of one diagram. A new diagram gets a new scene.
class DiagramScene : public QGraphicsScene {
public:
    /// What lies under the pointer.
    struct Hit {
        const Box* box = nullptr;
        const Wire* wire = nullptr;
    };

    DiagramScene(std::shared_ptr<const Subject> subject, Diagram diagram, const Annotations& annotations);
    ~DiagramScene() override;

    const Diagram& diagram() const { return m_diagram; }
    const Marks& marks() const { return m_marks; }
    /// The diagram with its margin.
    QRectF pictureRect() const;
    void annotate(const Annotations& annotations);
    /// Far out, a large diagram is drawn in a few batches instead of item by item.
    void adaptToZoom(double zoom);
    /// The batched picture: frames, wires and nodes as hairlines and blocks, with the current node and the marked ones.
    void paintOverview(QPainter& painter, bool withWires) const;
    Hit hit(const QPointF& point) const;
    /// Empty if no node has failed.
    QRectF failureRect() const;

protected:
    void drawBackground(QPainter* painter, const QRectF& rect) override;
    void drawForeground(QPainter* painter, const QRectF& rect) override;

private:
    QString failureText() const;

    std::shared_ptr<const Subject> m_subject;
    Diagram m_diagram;
    Marks m_marks;
    bool m_isOverview = false;
    QList<QRectF> m_frameRects;
    QList<QRectF> m_nodeRects;
    QList<QLineF> m_wireLines;
};

} // namespace backstep::canvas
