#include "ui/widgets/WrappingButton.h"

#include "ui/theme/Theme.h"
#include "ui/widgets/Widgets.h"

#include <QPainter>

namespace backstep::ui {
namespace {

constexpr QMargins wrappedTextMargins{8, 4, 8, 4};
constexpr int wrappedTextFlags = Qt::AlignLeft | Qt::AlignVCenter | Qt::TextWordWrap;

} // namespace

WrappingButton::WrappingButton(const QString& text) : m_label(text)
{
    setText(withoutMnemonics(text));
    setAttribute(Qt::WA_Hover);
    setFocusPolicy(Qt::TabFocus);
    setCursor(Qt::PointingHandCursor);
    QSizePolicy policy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    policy.setHeightForWidth(true);
    setSizePolicy(policy);
}

QSize WrappingButton::sizeHint() const
{
    return fontMetrics().size(Qt::TextSingleLine, m_label).grownBy(wrappedTextMargins);
}

int WrappingButton::heightForWidth(int width) const
{
    const QRect room = QRect(0, 0, width, 1000).marginsRemoved(wrappedTextMargins);
    return fontMetrics().boundingRect(room, wrappedTextFlags, m_label).marginsAdded(wrappedTextMargins).height();
}

void WrappingButton::paintEvent(QPaintEvent* /*event*/)
{
    const Colors& colors = Theme::colors();
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(hasFocus() ? QPen(colors.accent, 2) : QPen(Qt::NoPen));
    painter.setBrush(mixColors(colors.panel, colors.accent, isDown() ? 0.28 : underMouse() ? 0.18 : 0.1));
    painter.drawRoundedRect(rect().adjusted(1, 1, -1, -1), 6, 6);
    painter.setPen(colors.accent);
    painter.drawText(rect().marginsRemoved(wrappedTextMargins), wrappedTextFlags, m_label);
}

} // namespace backstep::ui
