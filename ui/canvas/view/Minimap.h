#pragma once

#include <QPixmap>
#include <QWidget>

namespace backstep::canvas {

class Camera;
class DiagramScene;

/// The whole picture in a corner, while not all of it is in view. Pressing and dragging moves the camera.
class Minimap : public QWidget {
public:
    Minimap(Camera& camera, QWidget* view);

    /// Null for none. Also call it when the scene's marks or the theme have changed.
    void setScene(const DiagramScene* scene);
    void followCamera();

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* /*event*/) override {}
    void leaveEvent(QEvent* /*event*/) override { followCamera(); }
    void mouseMoveEvent(QMouseEvent* event) override;

private:
    QTransform sceneToMap() const;

    Camera& m_camera;
    const DiagramScene* m_scene = nullptr;
    QPixmap m_picture;
};

} // namespace backstep::canvas
