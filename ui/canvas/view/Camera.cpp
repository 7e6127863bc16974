#include "ui/canvas/view/Camera.h"

#include "ui/canvas/diagram/Metrics.h"

#include <algorithm>
#include <cmath>

namespace backstep::canvas {
namespace {

constexpr double ReadingZoom = 0.85;
constexpr double LargestFittedZoom = 1.15;
constexpr double SmallestUsualZoom = 0.1;
constexpr double LargestZoom = 4;

/// How far to move [low, high] to bring it inside [start, end], or its beginning if it is too long.
double shiftInto(double low, double high, double start, double end)
{
    return std::max(start - low, std::min(end - high, 0.0));
}

} // namespace

void Camera::setPicture(const QRectF& picture, const QPointF& start)
{
    m_picture = picture;
    m_start = start;
}

QRect Camera::toView(const QRectF& rect) const
{
    const QRectF mapped = transform().mapRect(rect);
    return {mapped.topLeft().toPoint(), mapped.bottomRight().toPoint()};
}

QRectF Camera::visibleRect() const
{
    return transform().inverted().mapRect(QRectF(m_view.rect()));
}

QRect Camera::minimapArea() const
{
    constexpr QSize size(168, 76);
    constexpr int margin = 12;
    return {QPoint(m_view.width() - size.width() - margin, m_view.height() - size.height() - margin), size};
}

QRectF Camera::usableArea() const
{
    return QRectF(m_view.rect()).adjusted(0, TopBar, 0, 0);
}

double Camera::fittingZoom() const
{
    const QRectF area = usableArea();
    const double fitting = std::min(area.width() / m_picture.width(), area.height() / m_picture.height());
    return m_picture.isEmpty() || area.isEmpty() ? 1 : std::min(fitting, LargestFittedZoom);
}

bool Camera::fitsLegibly() const
{
    return fittingZoom() >= metrics::SmallestLegibleZoom;
}

void Camera::setZoomWithinLimits(double wanted)
{
    m_zoom = std::clamp(wanted, std::min(fittingZoom(), SmallestUsualZoom), LargestZoom);
}

void Camera::showOpening()
{
    if (fitsLegibly()) {
        fit();
    } else {
        setZoomWithinLimits(ReadingZoom);
        const QRectF area = usableArea();
        const QSizeF spare = (area.size() - m_picture.size() * zoom()).expandedTo({0, 0}) / 2;
        const double shownHeight = std::min(area.height() / zoom(), m_picture.height());
        const double top =
            std::max(std::min(m_start.y() - shownHeight / 2, m_picture.bottom() - shownHeight), m_picture.top());
        hold({m_picture.left(), top}, area.topLeft() + QPointF(spare.width(), spare.height()));
    }
    m_framing = Framing::Opening;
}

void Camera::fit()
{
    setZoomWithinLimits(fittingZoom());
    hold(m_picture.center(), usableArea().center());
    m_framing = Framing::Fitted;
}

void Camera::viewResized()
{
    if (m_framing == Framing::Opening)
        showOpening();
    else if (m_framing == Framing::Fitted)
        fit();
    else
        m_onMove();
}

void Camera::zoomAt(double wanted, const QPointF& viewPoint)
{
    const QPointF scenePoint = toScene(viewPoint);
    setZoomWithinLimits(wanted);
    hold(scenePoint, viewPoint);
}

void Camera::hold(const QPointF& scenePoint, const QPointF& viewPoint)
{
    panBy(viewPoint - transform().map(scenePoint));
}

void Camera::panBy(const QPointF& viewDistance)
{
    // The picture can be pushed almost out of the view, but not lost.
    const auto allowed = [this](double shift, double low, double high, double extent) {
        return std::round(std::clamp(shift, 0.05 * extent - high * m_zoom, 0.95 * extent - low * m_zoom));
    };
    const QPointF wanted = m_shift + viewDistance;
    m_shift = {allowed(wanted.x(), m_picture.left(), m_picture.right(), m_view.width()),
               allowed(wanted.y(), m_picture.top(), m_picture.bottom(), m_view.height())};
    m_framing = Framing::Free;
    m_onMove();
}

void Camera::centreOn(const QPointF& scenePoint)
{
    hold(scenePoint, usableArea().center());
}

void Camera::bringIntoView(const QRectF& rect)
{
    bringWithinEdges(rect);
    const QRectF target = transform().mapRect(rect);
    const QRectF covered = minimapArea().adjusted(-TopBar, -TopBar / 2, 0, 0);
    // A fitted picture is placed to the nearest pixel.
    const double pixel = 1 / zoom();
    const bool hasMinimap = !visibleRect().adjusted(-pixel, -pixel, pixel, pixel).contains(m_picture);
    if (hasMinimap && target.intersects(covered) && target.width() < covered.left())
        panBy({covered.left() - target.right(), 0});
}

void Camera::bringWithinEdges(const QRectF& rect)
{
    const QRectF target = transform().mapRect(rect);
    if (usableArea().contains(target))
        return;
    // The margin leaves room to see what comes next.
    const QSizeF margin = usableArea().size() / 6;
    const QRectF area = usableArea().adjusted(margin.width(), margin.height(), -margin.width(), -margin.height());
    const QRectF usable = usableArea();
    const bool fitsAcross = usable.left() <= target.left() && target.right() <= usable.right();
    const bool fitsDown = usable.top() <= target.top() && target.bottom() <= usable.bottom();
    panBy({fitsAcross ? 0 : shiftInto(target.left(), target.right(), area.left(), area.right()),
           fitsDown ? 0 : shiftInto(target.top(), target.bottom(), area.top(), area.bottom())});
}

void Camera::bringCloser(const QRectF& rect)
{
    if (zoom() < metrics::SmallestLegibleZoom) {
        setZoomWithinLimits(ReadingZoom);
        centreOn(rect.center());
    }
    bringIntoView(rect);
}

} // namespace backstep::canvas
