#include "ui/canvas/view/SceneCache.h"

#include "ui/canvas/scene/DiagramScene.h"

#include <QPainter>

namespace backstep::canvas {

const QPixmap& SceneCache::picture(const DiagramScene& scene, const QTransform& transform, const QSize& size,
                                   double pixelRatio)
{
    if (m_pixmap.size() != size * pixelRatio || m_pixmap.devicePixelRatio() != pixelRatio) {
        m_pixmap = QPixmap(size * pixelRatio);
        m_pixmap.setDevicePixelRatio(pixelRatio);
        m_isValid = false;
    }
    // Snapped to the device's pixels, which at a fractional ratio the camera's are not.
    const QPoint shift = (QPointF(transform.dx(), transform.dy()) * pixelRatio).toPoint();
    const QPoint step = shift - (QPointF(m_transform.dx(), m_transform.dy()) * pixelRatio).toPoint();
    QRegion stale(m_pixmap.rect());
    if (m_isValid && transform.m11() == m_transform.m11()) {
        stale -= m_pixmap.rect().translated(step);
        m_pixmap.scroll(step.x(), step.y(), m_pixmap.rect());
    }
    m_transform = transform;
    m_isValid = true;

    const QTransform toView(transform.m11(), 0, 0, transform.m22(), shift.x() / pixelRatio, shift.y() / pixelRatio);
    for (const QRect& part : stale) {
        QPainter painter(&m_pixmap);
        painter.setRenderHints(QPainter::Antialiasing | QPainter::TextAntialiasing);
        painter.setWorldTransform(QTransform::fromScale(1 / pixelRatio, 1 / pixelRatio));
        painter.setClipRect(part);
        painter.setWorldTransform(toView);
        const QRectF inView(QPointF(part.topLeft()) / pixelRatio, QSizeF(part.size()) / pixelRatio);
        scene.paint(painter, toView.inverted().mapRect(inView.adjusted(-4, -4, 4, 4)), transform.m11());
    }
    return m_pixmap;
}

} // namespace backstep::canvas
