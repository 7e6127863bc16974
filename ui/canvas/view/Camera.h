#pragma once

#include <QTransform>
#include <QWidget>

#include <functional>

namespace backstep::canvas {

/// Zooms and pans a view over a picture.
class Camera {
public:
    /// The breadcrumb covers this much of the view's top.
    static constexpr int TopBar = 30;

    Camera(const QWidget& view, std::function<void()> onMove) : m_view(view), m_onMove(std::move(onMove)) {}

    /// If the picture is too large to show whole, it opens at the height of `start`.
    void setPicture(const QRectF& picture, const QPointF& start);
    double zoom() const { return m_zoom; }
    /// From the picture to the view.
    QTransform transform() const { return {m_zoom, 0, 0, m_zoom, m_shift.x(), m_shift.y()}; }
    QPointF toScene(const QPointF& viewPoint) const { return (viewPoint - m_shift) / m_zoom; }
    QRect toView(const QRectF& rect) const;
    QRectF visibleRect() const;
    /// The corner of the view that the minimap covers, while part of the picture is out of sight.
    QRect minimapArea() const;

    /// Shows the whole picture if it is legible at that size, and else its beginning.
    void showOpening();
    void fit();
    /// Repeats `showOpening` or `fit`, unless the camera has been moved since.
    void viewResized();
    bool isAutomatic() const { return m_framing != Framing::Free; }
    void stayPut() { m_framing = Framing::Free; }
    bool fitsLegibly() const;

    void setZoom(double wanted) { zoomAt(wanted, QRectF(m_view.rect()).center()); }
    void zoomIn() { setZoom(m_zoom * ZoomStep); }
    void zoomOut() { setZoom(m_zoom / ZoomStep); }
    void zoomAt(double wanted, const QPointF& viewPoint);
    /// Puts a point of the picture at a point of the view.
    void hold(const QPointF& scenePoint, const QPointF& viewPoint);
    void panBy(const QPointF& viewDistance);
    void centreOn(const QPointF& scenePoint);
    /// Moves as little as it can.
    void bringIntoView(const QRectF& rect);
    /// Also zooms in if text is too small to read.
    void bringCloser(const QRectF& rect);

private:
    static constexpr double ZoomStep = 1.25;
    enum class Framing : std::uint8_t { Opening, Fitted, Free };

    QRectF usableArea() const;
    double fittingZoom() const;
    void setZoomWithinLimits(double wanted);
    void bringWithinEdges(const QRectF& rect);

    const QWidget& m_view;
    std::function<void()> m_onMove;
    double m_zoom = 1;
    /// In whole pixels, so that what is drawn can be reused when it changes.
    QPointF m_shift;
    QRectF m_picture;
    QPointF m_start;
    Framing m_framing = Framing::Opening;
};

} // namespace backstep::canvas
