#pragma once

#include <QPixmap>
#include <QTransform>

namespace backstep::canvas {

class DiagramScene;

/// Keeps the scene as it was last painted, so that panning paints only what comes into view, and a drag nothing.
class SceneCache {
public:
    void invalidate() { m_isValid = false; }
    /// `size` is in device-independent pixels.
    const QPixmap& picture(const DiagramScene& scene, const QTransform& transform, const QSize& size,
                           double pixelRatio);

private:
    QPixmap m_pixmap;
    QTransform m_transform;
    bool m_isValid = false;
};

} // namespace backstep::canvas
