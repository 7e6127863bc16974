#include "ui/source/StackBar.h"

#include "ui/canvas/DisplayNames.h"
#include "ui/widgets/Widgets.h"

#include <QMenu>

namespace backstep::ui {

StackBar::StackBar()
    : m_chooser(makeChooser([this](QMenu& menu) { fillMenu(menu); })),
      m_up(makeButton(tr("Caller"), "link")),
      m_down(makeButton(tr("Callee"), "link"))
{
    m_chooser->setObjectName("frameChooser");
    m_chooser->setToolTip(tr("The calls that led here, innermost first"));
    m_up->setObjectName("caller");
    m_up->setToolTip(tr("Up the stack, to the line that called this function"));
    m_down->setObjectName("callee");
    m_down->setToolTip(tr("Down the stack, into the function that this line calls"));
    connect(m_up, &QToolButton::clicked, this, [this] { choose(nextWithSource(m_chosen + 1, 1)); });
    connect(m_down, &QToolButton::clicked, this, [this] { choose(nextWithSource(m_chosen - 1, -1)); });
    setLayout(makeRow({m_chooser, nullptr, m_up, m_down}, {0, 0, 6, 0}, 6));
    refresh();
}

void StackBar::showStackOf(const Node* node)
{
    m_frames.clear();
    for (const SourceLine& frame : node ? stackOf(*node) : std::vector<SourceLine>()) {
        const std::string file(frame.file);
        const QString label =
            tr("%1 at %2").arg(literalText(frame.function), literalText(frame.location()).section('/', -1));
        m_frames.push_back({file, frame.line, label, node->graph()->sources().contains(file)});
    }
    m_chosen = nextWithSource(0, 1);
    refresh();
}

std::optional<SourceLine> StackBar::chosenFrame() const
{
    if (m_chosen < 0)
        return std::nullopt;
    return SourceLine{m_frames[m_chosen].file, m_frames[m_chosen].line};
}

int StackBar::nextWithSource(int start, int step) const
{
    for (int index = start; index >= 0 && index < countOf(m_frames); index += step) {
        if (m_frames[index].hasSource)
            return index;
    }
    return -1;
}

void StackBar::choose(int index)
{
    m_chosen = index < countOf(m_frames) ? index : -1;
    refresh();
    emit frameChosen();
}

void StackBar::refresh()
{
    setVisible(m_chosen >= 0);
    if (m_chosen < 0)
        return;
    m_chooser->setText(withoutMnemonics(fontMetrics().elidedText(m_frames[m_chosen].label, Qt::ElideMiddle, 220)));
    m_up->setEnabled(nextWithSource(m_chosen + 1, 1) >= 0);
    m_down->setEnabled(nextWithSource(m_chosen - 1, -1) >= 0);
}

void StackBar::fillMenu(QMenu& menu)
{
    for (int index = 0; index < countOf(m_frames); ++index) {
        addMenuChoice(menu, m_frames[index].label, index == m_chosen, [this, index] { choose(index); });
        menu.actions().back()->setEnabled(m_frames[index].hasSource);
    }
}

} // namespace backstep::ui
