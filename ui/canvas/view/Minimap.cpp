#include "ui/canvas/view/Minimap.h"

#include "ui/canvas/scene/DiagramScene.h"
#include "ui/canvas/view/Camera.h"
#include "ui/theme/Theme.h"

#include <QMouseEvent>
#include <QPainter>

namespace backstep::canvas {

namespace {

constexpr std::size_t FewestBoxesForMinimap = 3;

} // namespace

Minimap::Minimap(Camera& camera, QWidget* view) : QWidget(view), m_camera(camera)
{
    setObjectName("minimap");
    setFixedSize(camera.minimapArea().size());
    setCursor(Qt::PointingHandCursor);
    hide();
}

void Minimap::setScene(const DiagramScene* scene)
{
    m_scene = scene;
    m_picture = {};
    followCamera();
}

void Minimap::followCamera()
{
    move(m_camera.minimapArea().topLeft());
    // It stays while it is being dragged.
    setVisible(m_scene && m_scene->diagram().boxes.size() > FewestBoxesForMinimap &&
               (underMouse() || !m_camera.visibleRect().contains(m_scene->diagram().rect())));
    update();
}

QTransform Minimap::sceneToMap() const
{
    const QRectF picture = m_scene->pictureRect();
    // A very long picture is stretched, or it would be a line.
    constexpr double mostStretch = 4;
    const double across = (width() - 10) / picture.width();
    const double down = (height() - 10) / picture.height();
    const bool isExtreme = std::max(across / down, down / across) > mostStretch;
    const double largest = std::min(across, down) * (isExtreme ? mostStretch : 1);
    return QTransform::fromTranslate(width() / 2.0, height() / 2.0)
        .scale(std::min(across, largest), std::min(down, largest))
        .translate(-picture.center().x(), -picture.center().y());
}

void Minimap::paintEvent(QPaintEvent* /*event*/)
{
    if (m_picture.isNull()) {
        m_picture = QPixmap(size() * devicePixelRatioF());
        m_picture.setDevicePixelRatio(devicePixelRatioF());
        m_picture.fill(Qt::transparent);
        QPainter painter(&m_picture);
        painter.setTransform(sceneToMap());
        m_scene->paintOverview(painter, m_scene->pictureRect(), false);
    }
    const Colors& colors = Theme::colors();
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(colors.border);
    painter.setBrush(withAlpha(colors.panel, 0.92));
    painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6);
    painter.drawPixmap(0, 0, m_picture);
    painter.setPen(colors.accent);
    painter.setBrush(withAlpha(colors.accent, 0.08));
    const QRectF seen = sceneToMap().mapRect(m_camera.visibleRect()).adjusted(-2, -2, 2, 2);
    painter.drawRoundedRect(seen & QRectF(rect()).adjusted(2.5, 2.5, -2.5, -2.5), 2, 2);
}

void Minimap::mousePressEvent(QMouseEvent* event)
{
    mouseMoveEvent(event);
}

void Minimap::mouseMoveEvent(QMouseEvent* event)
{
    m_camera.centreOn(sceneToMap().inverted().map(event->position()));
}

} // namespace backstep::canvas
