#include "ui/panels/Console.h"

#include "ui/theme/Theme.h"
#include "ui/widgets/Style.h"
#include "ui/widgets/Widgets.h"
#include "ui/widgets/Wording.h"

#include <QKeyEvent>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QScrollBar>
#include <QSettings>
#include <QTextBlock>

namespace backstep::ui {
namespace {

constexpr int mostTranscriptLines = 3000;
constexpr int mostHistoryLines = 200;
constexpr int mostCandidatesShown = 60;

QTextCharFormat formatOfStyle(TextStyle style)
{
    const Colors& colors = Theme::colors();
    QTextCharFormat format;
    format.setProperty(QTextFormat::UserProperty, static_cast<int>(style));
    switch (style) {
    case TextStyle::Plain: format.setForeground(colors.text); break;
    case TextStyle::Name: format.setForeground(colors.data); break;
    case TextStyle::Muted: format.setForeground(colors.mutedText); break;
    case TextStyle::Heading: format.setFontWeight(QFont::Bold); break;
    case TextStyle::Forward: format.setForeground(colors.forward); break;
    case TextStyle::Backward: format.setForeground(colors.backward); break;
    case TextStyle::Problem: format.setForeground(colors.nonFinite); break;
    }
    return format;
}

QString commonBeginning(const QStringList& sorted)
{
    const QString& first = sorted.front();
    return first.left(std::ranges::mismatch(first, sorted.back()).in1 - first.begin());
}

} // namespace

Console::Console(Workspace& workspace)
    : m_workspace(workspace),
      m_transcript(new QPlainTextEdit),
      m_prompt(new QLineEdit),
      m_history(QSettings().value("consoleHistory").toStringList()),
      m_recalled(m_history.size())
{
    m_transcript->setReadOnly(true);
    m_transcript->setUndoRedoEnabled(false);
    m_transcript->setMaximumBlockCount(mostTranscriptLines);
    m_transcript->setFocusPolicy(Qt::ClickFocus);
    m_transcript->setMinimumHeight(30);
    m_transcript->document()->setDocumentMargin(0);
    m_prompt->setPlaceholderText(tr("Type a command, or help"));
    m_prompt->installEventFilter(this);
    setRole(*m_prompt, "prompt");
    setFocusProxy(m_prompt);
    QLabel* sign = makeLabel(">", "muted");
    for (QWidget* widget : std::initializer_list<QWidget*>{m_transcript, m_prompt, sign})
        widget->setFont(Theme::monoFont());

    makeColumn(this, {14, 0, 2, 6}, 2, {m_transcript})->addLayout(makeRow({sign, m_prompt}, {}, 5));

    connect(m_prompt, &QLineEdit::returnPressed, this, &Console::submit);
    connect(&workspace.debugger(), &Debugger::commandStarted, this, [this](const QString& line) {
        // A screenshot should not show the request for it.
        if (!line.startsWith("screenshot "))
            print("> " + line, TextStyle::Plain);
    });
    connect(&workspace.debugger(), &Debugger::commandFinished, this,
            [this](const Reply& reply) { append(reply.text); });
    connect(&workspace, &Workspace::failed, this,
            [this](const QString& message) { print(message, TextStyle::Problem); });
    connect(&workspace, &Workspace::preparationChanged, this, [this] {
        // Every edit prepares a run, mostly with the same remarks.
        const Preparation& preparation = m_workspace.preparation();
        const QStringList former = std::exchange(m_remarks, preparation.notices + QStringList{preparation.problem});
        for (const QString& remark : m_remarks) {
            if (!remark.isEmpty() && !former.contains(remark))
                print(remark, remark == preparation.problem ? TextStyle::Problem : TextStyle::Muted);
        }
    });
    connect(&Theme::instance(), &Theme::changed, this, &Console::recolor);
}

bool Console::eventFilter(QObject* /*watched*/, QEvent* event)
{
    if (event->type() != QEvent::KeyPress)
        return false;
    const auto* press = static_cast<QKeyEvent*>(event);
    if (press->key() == Qt::Key_Up || press->key() == Qt::Key_Down)
        recall(press->key() == Qt::Key_Up ? -1 : 1);
    else if (press->key() == Qt::Key_Tab)
        complete();
    else if (press->matches(QKeySequence::Copy) && !m_prompt->hasSelectedText())
        m_workspace.worker().pause();
    else
        return false;
    return true;
}

void Console::submit()
{
    const QString line = m_prompt->text().trimmed();
    m_prompt->clear();
    if (!line.isEmpty() && (m_history.isEmpty() || m_history.back() != line)) {
        m_history.append(line);
        QSettings().setValue("consoleHistory", m_history.last(std::min<qsizetype>(m_history.size(), mostHistoryLines)));
    }
    m_recalled = m_history.size();
    m_workspace.debugger().execute(line);
}

void Console::recall(int step)
{
    if (m_recalled == m_history.size())
        m_draft = m_prompt->text();
    m_recalled = std::clamp<qsizetype>(m_recalled + step, 0, m_history.size());
    m_prompt->setText(m_history.value(m_recalled, m_draft));
}

void Console::complete()
{
    const std::string typed = m_prompt->text().left(m_prompt->cursorPosition()).toStdString();
    const Completions completions = completeCommand(*m_workspace.graph(), typed);
    const QStringList candidates = toQStrings(completions.candidates);
    if (candidates.isEmpty())
        return;
    const QString word = QString::fromStdString(typed.substr(completions.start));
    const QString grown = candidates.size() == 1 ? candidates.front() + ' ' : commonBeginning(candidates);
    if (grown.size() > word.size()) {
        m_prompt->cursorBackward(true, static_cast<int>(word.size()));
        m_prompt->insert(grown);
    } else {
        const QString rest = candidates.size() > mostCandidatesShown ? "  …" : "";
        print(candidates.mid(0, mostCandidatesShown).join("  ") + rest, TextStyle::Muted);
    }
}

void Console::print(const QString& line, TextStyle style)
{
    append(StyledText().add(line.toStdString() + '\n', style));
}

void Console::append(const StyledText& text)
{
    if (text.spans.empty())
        return;
    QTextCursor cursor(m_transcript->document());
    cursor.movePosition(QTextCursor::End);
    cursor.beginEditBlock();
    if (!cursor.atStart())
        cursor.insertBlock();
    for (const StyledText::Span& span : text.spans)
        cursor.insertText(QString::fromStdString(span.text), formatOfStyle(span.style));
    // The last line's break would leave an empty line above the prompt.
    if (cursor.atBlockStart())
        cursor.deletePreviousChar();
    cursor.endEditBlock();
    m_transcript->setTextCursor(cursor);
    m_transcript->ensureCursorVisible();
}

void Console::recolor()
{
    QTextCursor cursor(m_transcript->document());
    cursor.beginEditBlock();
    for (QTextBlock block = m_transcript->document()->begin(); block.isValid(); block = block.next()) {
        for (const QTextLayout::FormatRange& range : block.textFormats()) {
            cursor.setPosition(block.position() + range.start);
            cursor.setPosition(cursor.position() + range.length, QTextCursor::KeepAnchor);
            cursor.setCharFormat(
                formatOfStyle(static_cast<TextStyle>(range.format.intProperty(QTextFormat::UserProperty))));
        }
    }
    cursor.endEditBlock();
}

} // namespace backstep::ui
