#pragma once

#include "ui/engine/Workspace.h"
#include "ui/timeline/Lanes.h"

#include <QWidget>

namespace backstep::ui {

/// Both passes, trip by trip, with a lane below for each loop around the position.
/// Dragging scrubs, the wheel zooms a lane, and Shift with the wheel or the middle button pans it.
class Timeline : public QWidget {
    Q_OBJECT

public:
    explicit Timeline(Workspace& workspace);

    /// The middle of the cell of a trip, if a lane shows it.
    std::optional<QPoint> pointOfTrip(NodeId loop, std::int64_t trip, Pass pass) const;

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;

private:
    /// The part of a lane that is in view.
    struct View {
        double begin = 0;
        double span = 1;
    };

    void refresh();
    QRectF laneRect(int lane) const;
    std::optional<int> laneAt(double y) const;
    double toPixel(int lane, double x) const;
    double fromPixel(int lane, double pixel) const;
    void setView(int lane, double begin, double span);
    void scrub(int lane, double pixel);
    QString describeCell(const Segment& segment, std::int64_t cell) const;

    void paintSegment(QPainter& painter, int lane, const Segment& segment) const;
    void paintCells(QPainter& painter, int lane, const Segment& segment) const;
    void paintMarks(QPainter& painter, int lane) const;
    void paintPassNames(QPainter& painter) const;

    Workspace& m_workspace;
    LaneBuilder m_builder;
    std::vector<Lane> m_lanes;
    /// One for each lane that there is room for.
    std::vector<View> m_views;
    /// The lane under a drag keeps its layout, which the drag itself may change.
    std::optional<int> m_draggedLane;
    Lane m_dragged;
    std::optional<Position> m_target;
    double m_lastPixel = 0;
};

} // namespace backstep::ui
