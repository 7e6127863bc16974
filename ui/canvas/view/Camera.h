#pragma once

#include <QGraphicsView>

#include <functional>

namespace backstep::canvas {

/// Zooms and pans a view over a picture.
class Camera {
public:
    /// The breadcrumb covers this much of the view's top.
    static constexpr int TopBar = 30;

    Camera(QGraphicsView& view, std::function<void()> onZoom) : m_view(view), m_onZoom(std::move(onZoom)) {}

    /// Reading begins at `start`.
    void setPicture(const QRectF& picture, const QPointF& start);
    double zoom() const { return m_view.transform().m11(); }
    QRectF visibleRect() const;

    /// All of the picture if it is legible so; else its beginning.
    void showOpening();
    void fit();
    /// Repeats `showOpening` or `fit`, unless the camera has been moved since.
    void viewResized();
    bool isAutomatic() const { return m_framing != Framing::Free; }
    bool fitsLegibly() const;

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
    enum class Framing : std::uint8_t { Opening, Fitted, Free };

    QRectF usableArea() const;
    double fittingZoom() const;
    void setZoom(double wanted);

    QGraphicsView& m_view;
    std::function<void()> m_onZoom;
    QRectF m_picture;
    QPointF m_start;
    Framing m_framing = Framing::Opening;
};

} // namespace backstep::canvas
