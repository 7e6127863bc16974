#include "ui/editing/TextDialog.h"

#include "core/ir/Text.h"
#include "core/project/editing/Edits.h"
#include "core/project/editing/Excerpts.h"
#include "ui/source/CodeView.h"
#include "ui/widgets/Style.h"
#include "ui/widgets/Widgets.h"
#include "ui/widgets/Wording.h"

#include <QAction>
#include <QKeyEvent>
#include <QTextBlock>

namespace backstep::ui {

TextDialog::TextDialog(Editor& editor, std::optional<NodeId> frame, QWidget* parent)
    : QDialog(parent), m_editor(editor), m_frame(frame), m_text(new CodeView), m_mistake(makeParagraph({}, "fault"))
{
    const Graph& graph = *editor.project().graph;
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle(frame ? editor.workspace().names().node(*graph.node(*frame)) : literalText(graph.name()));
    resize(QSize(860, 560).boundedTo(parent->size() * 0.9));
    setRole(*m_text, "editor");
    m_text->setCode(QString::fromStdString(editableText(graph, frame)), Language::GraphText);
    m_mistake->setObjectName("mistake");

    QToolButton* cancel = makeButton(tr("Cancel"));
    QToolButton* accept = makeButton(tr("Apply   Ctrl+Return"), "primary");
    auto* row = new QHBoxLayout;
    row->addWidget(m_mistake, 1);
    row->addWidget(cancel, 0, Qt::AlignBottom);
    row->addWidget(accept, 0, Qt::AlignBottom);
    QVBoxLayout* column = makeColumn(this, {12, 12, 12, 12}, 10);
    column->addWidget(m_text, 1);
    column->addLayout(row);
    m_text->setFocus();

    addAction(QString(), this, &TextDialog::apply)->setShortcuts({{"Ctrl+Return"}, {"Ctrl+Enter"}});
    connect(accept, &QToolButton::clicked, this, &TextDialog::apply);
    connect(cancel, &QToolButton::clicked, this, &QDialog::reject);
    // The marked line may no longer be the one that was meant.
    connect(m_text, &QPlainTextEdit::blockCountChanged, this, [this] { m_text->setMarks({}); });
}

void TextDialog::keyPressEvent(QKeyEvent* event)
{
    // A stray Escape should not cost what was typed.
    if (!event->matches(QKeySequence::Cancel) || !m_text->document()->isModified())
        QDialog::keyPressEvent(event);
}

void TextDialog::apply()
{
    try {
        if (m_text->document()->isModified())
            m_editor.apply(edits::replaceText(m_frame, m_text->toPlainText().toStdString()));
        accept();
    } catch (const TextError& error) {
        showMistake(tr("Line %1: %2").arg(error.line).arg(QString::fromStdString(error.reason)), error.line,
                    error.column);
    } catch (const Error& error) {
        showMistake(asSentence(error.what()), 0, 0);
    }
}

void TextDialog::showMistake(const QString& message, int line, int column)
{
    m_mistake->setText(message);
    m_text->setMarks({.faults = {line}});
    if (const QTextBlock block = m_text->document()->findBlockByNumber(line - 1); block.isValid()) {
        QTextCursor cursor(block);
        cursor.setPosition(block.position() + std::clamp(column - 1, 0, block.length() - 1));
        m_text->setTextCursor(cursor);
    }
    m_text->setFocus();
}

} // namespace backstep::ui
