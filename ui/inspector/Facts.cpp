#include "ui/inspector/Facts.h"

#include "core/base/Indexing.h"
#include "ui/theme/Format.h"
#include "ui/theme/Theme.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

namespace backstep::ui {
namespace {

constexpr int factHeight = 21;

} // namespace

void Facts::setFacts(std::vector<Fact> facts)
{
    m_facts = std::move(facts);
    setFixedHeight(countOf(m_facts) * factHeight);
    setVisible(!m_facts.empty());
    update();
}

QString Facts::valueOf(const QString& name) const
{
    const auto found = std::ranges::find(m_facts, name, &Fact::name);
    return found == m_facts.end() ? QString() : found->value;
}

bool Facts::event(QEvent* event)
{
    if (event->type() != QEvent::ToolTip)
        return QWidget::event(event);
    const auto* help = static_cast<QHelpEvent*>(event);
    if (const int row = help->y() / factHeight; row < countOf(m_facts))
        QToolTip::showText(help->globalPos(), plainToolTip(m_facts[row].name + ": " + m_facts[row].value), this);
    return true;
}

void Facts::paintEvent(QPaintEvent* /*event*/)
{
    const Colors& colors = Theme::colors();
    QPainter painter(this);
    painter.setOpacity(isEnabled() ? 1 : 0.35);
    QRect row(0, 0, width(), factHeight);
    for (const Fact& fact : m_facts) {
        const QString name = fontMetrics().elidedText(fact.name, Qt::ElideRight, width() / 2);
        const int room = width() - fontMetrics().horizontalAdvance(name) - 12;
        painter.setPen(colors.mutedText);
        painter.drawText(row, Qt::AlignLeft | Qt::AlignVCenter | Qt::TextSingleLine, name);
        painter.setPen(fact.isFault ? colors.nonFinite : colors.text);
        painter.drawText(row, Qt::AlignRight | Qt::AlignVCenter | Qt::TextSingleLine,
                         fontMetrics().elidedText(fact.value, Qt::ElideMiddle, room));
        row.translate(0, factHeight);
    }
}

} // namespace backstep::ui
