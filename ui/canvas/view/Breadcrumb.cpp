#include "ui/canvas/view/Breadcrumb.h"

#include "ui/canvas/view/Camera.h"
#include "ui/theme/Theme.h"

#include <QMouseEvent>
#include <QPainter>

namespace backstep::canvas {
namespace {

constexpr int CrumbPadding = 9;
constexpr int SeparatorWidth = 22;
constexpr int WidestCrumb = 220;

} // namespace

Breadcrumb::Breadcrumb(std::function<void(int)> onChosen, QWidget* view)
    : QWidget(view), m_onChosen(std::move(onChosen))
{
    setObjectName("breadcrumb");
    hide();
}

void Breadcrumb::setSteps(const QStringList& steps)
{
    constexpr int margin = 5;
    const QFontMetrics measure(Theme::font());
    const int lineHeight = Camera::TopBar - margin;
    m_steps.clear();
    m_areas.clear();
    int x = CrumbPadding;
    for (const QString& step : steps) {
        m_steps += measure.elidedText(step, Qt::ElideMiddle, WidestCrumb);
        m_areas += QRect(x, 0, measure.horizontalAdvance(m_steps.back()) + 1, lineHeight);
        x = m_areas.back().right() + SeparatorWidth;
    }
    setGeometry(margin, margin, x - SeparatorWidth + CrumbPadding, lineHeight);
    setCursor(steps.size() > 1 ? Qt::PointingHandCursor : Qt::ArrowCursor);
    setVisible(!steps.isEmpty());
    update();
}

void Breadcrumb::paintEvent(QPaintEvent* /*event*/)
{
    const Colors& colors = Theme::colors();
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    painter.setBrush(withAlpha(colors.canvas, 0.9));
    painter.drawRoundedRect(rect(), 6, 6);
    painter.setFont(Theme::font());
    for (int index = 0; index < m_steps.size(); ++index) {
        const bool isLast = index + 1 == m_steps.size();
        painter.setPen(isLast ? colors.mutedText : colors.accent);
        painter.drawText(m_areas[index], Qt::AlignVCenter | Qt::TextSingleLine, m_steps[index]);
        painter.setPen(colors.faintText);
        if (!isLast)
            painter.drawText(QRect(m_areas[index].right(), 0, SeparatorWidth, height()), Qt::AlignCenter, "›");
    }
}

void Breadcrumb::mousePressEvent(QMouseEvent* event)
{
    for (int index = 0; index + 1 < m_areas.size(); ++index) {
        if (m_areas[index].contains(event->pos())) {
            m_onChosen(index);
            return;
        }
    }
}

} // namespace backstep::canvas
