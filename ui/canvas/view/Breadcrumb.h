#pragma once

#include <QWidget>

#include <functional>

namespace backstep::canvas {

/// "tracker › while steps". A click on a step says which.
class Breadcrumb : public QWidget {
public:
    Breadcrumb(std::function<void(int)> onChosen, QWidget* view);

    void setSteps(const QStringList& steps);

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* /*event*/) override {}

private:
    std::function<void(int)> m_onChosen;
    QStringList m_steps;
    QList<QRect> m_areas;
};

} // namespace backstep::canvas
