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
    painter.setPen(Qt::NoPen);
    painter.setBrush(withAlpha(colors.accent, isDown() ? 0.32 : underMouse() || hasFocus() ? 0.24 : 0.14));
    painter.drawRoundedRect(rect(), 6, 6);
    painter.setPen(colors.accent);
    painter.drawText(rect().marginsRemoved(wrappedTextMargins), wrappedTextFlags, m_label);
}

} // namespace backstep::ui
