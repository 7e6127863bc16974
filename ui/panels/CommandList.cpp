#include "ui/panels/CommandList.h"

#include "ui/widgets/Icons.h"
#include "ui/widgets/Widgets.h"

#include <QKeyEvent>
#include <QLineEdit>

namespace backstep::ui {

CommandList::CommandList(Workspace& workspace, QStringList headings, const QString& hint, const QString& placeholder)
    : m_workspace(workspace),
      m_table(new Table(headings << QString(), hint)),
      m_entry(new QLineEdit),
      m_error(makeParagraph({}, "fault"))
{
    const int removeColumn = m_table->columnCount() - 1;
    m_table->setNumberColumn(removeColumn, 30);
    m_table->setMinimumHeight(40);
    m_entry->setPlaceholderText(placeholder);
    m_error->hide();
    makeColumn(this, {8, 0, 8, 8}, 4, {m_table, m_error, m_entry});

    connect(m_entry, &QLineEdit::textEdited, m_error, &QWidget::hide);
    connect(m_entry, &QLineEdit::returnPressed, this, [this] {
        m_awaitsReply = !m_entry->text().trimmed().isEmpty();
        if (m_awaitsReply)
            m_workspace.debugger().execute(commandFor(m_entry->text().trimmed()));
    });
    connect(m_table, &QTreeWidget::itemClicked, this, [this, removeColumn](QTreeWidgetItem* item, int clicked) {
        if (clicked == removeColumn)
            removeRow(m_table->indexOfTopLevelItem(item));
    });
    connect(&workspace.debugger(), &Debugger::commandFinished, this, &CommandList::showOutcome);
    connect(&workspace, &Workspace::documentChanged, this, &CommandList::refresh);
    connect(&workspace, &Workspace::stateChanged, this, &CommandList::refresh);
    connect(&Theme::instance(), &Theme::changed, this, &CommandList::refresh);
}

void CommandList::setRowCount(int count)
{
    const int former = m_table->topLevelItemCount();
    m_table->setRowCount(count);
    for (int row = former; row < count; ++row) {
        m_table->topLevelItem(row)->setIcon(m_table->columnCount() - 1, themedIcon("close", &Colors::mutedText));
        m_table->topLevelItem(row)->setToolTip(m_table->columnCount() - 1, tr("Remove (Delete)"));
    }
}

void CommandList::keyPressEvent(QKeyEvent* event)
{
    if (event->matches(QKeySequence::Delete) && m_table->currentItem())
        removeRow(m_table->indexOfTopLevelItem(m_table->currentItem()));
    else
        QWidget::keyPressEvent(event);
}

void CommandList::showOutcome(const Reply& reply)
{
    if (!std::exchange(m_awaitsReply, false))
        return;
    m_error->setText(QString::fromStdString(reply.text.plain()).trimmed());
    m_error->setVisible(reply.failed);
    if (!reply.failed)
        m_entry->clear();
}

} // namespace backstep::ui
