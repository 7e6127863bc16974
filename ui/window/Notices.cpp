#include "ui/window/Notices.h"

#include "ui/theme/Format.h"
#include "ui/widgets/Icons.h"
#include "ui/widgets/Style.h"
#include "ui/widgets/Widgets.h"
#include "ui/widgets/Wording.h"

#include <QFormLayout>
#include <QLineEdit>

namespace backstep::ui {
namespace {

constexpr int mostFaultLines = 8;
constexpr int mostNoteLines = 3;
constexpr int mostNoticeCharacters = 1200;

QString suggestedInput(const Type& type)
{
    QStringList sizes;
    for (const Dim& dim : type.shape.value_or(std::vector<Dim>(2)))
        sizes.append(QString::number(dim.size.value_or(8)));
    return (isFloat(type.dtype.value_or(DType::Float32)) ? "normal(" : "zeros(") + sizes.join(',') + ')';
}

} // namespace

NoticeBar::NoticeBar(const QString& name, bool isFault)
    : m_label(makeParagraph({}, isFault ? "" : "muted")), m_mostLines(isFault ? mostFaultLines : mostNoteLines)
{
    setObjectName(name);
    setRole(*this, isFault ? "faultBar" : "bar");
    QToolButton* sign = makeButton({}, "sign");
    sign->setIcon(isFault ? themedIcon("error", &Colors::nonFinite) : themedIcon("note", &Colors::mutedText));
    sign->setFocusPolicy(Qt::NoFocus);
    QToolButton* dismiss = makeIconButton("close", tr("Dismiss"));
    connect(dismiss, &QToolButton::clicked, this, &QWidget::hide);
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(10, 4, 8, 5);
    row->addWidget(sign, 0, Qt::AlignTop);
    row->addWidget(m_label, 1);
    row->addWidget(dismiss, 0, Qt::AlignTop);
    hide();
}

void NoticeBar::setMessage(const QString& message)
{
    m_message = message;
    const QString shown = message.section('\n', 0, m_mostLines - 1).left(mostNoticeCharacters);
    m_label->setText(asSentence(shown) + (shown == message ? "" : " …"));
    m_label->setToolTip(shown == message ? QString() : plainToolTip(message));
    setVisible(!message.isEmpty());
}

InputPrompt::InputPrompt(Editor& editor) : m_editor(editor), m_form(new QFormLayout)
{
    setRole(*this, "bar");
    QToolButton* use = makeButton(tr("Use these"), "primary");
    use->setObjectName("useInputs");
    QToolButton* load = makeButton(tr("Load from a file…"));
    connect(use, &QToolButton::clicked, this, &InputPrompt::submit);
    connect(load, &QToolButton::clicked, this, &InputPrompt::loadRequested);
    auto* row = new QHBoxLayout;
    row->addLayout(m_form);
    row->addWidget(use, 0, Qt::AlignBottom);
    row->addWidget(load, 0, Qt::AlignBottom);
    row->addStretch();
    QVBoxLayout* column = makeColumn(this, {14, 10, 14, 10}, 8);
    column->addWidget(makeParagraph(tr("The model leaves some shapes open. Give each input as a literal, a .npy file, "
                                       "or normal, uniform, zeros or ones with a shape.")));
    column->addLayout(row);
    hide();
}

bool InputPrompt::refresh()
{
    m_fields.clear();
    while (m_form->rowCount() > 0)
        m_form->removeRow(0);
    if (m_editor.workspace().preparation().lacksInputs) {
        for (const Value* input : m_editor.project().graph->root()->inputs()) {
            if (input->stored() || findTensor(m_editor.project().inputs, input->name()) || input->type().sizes())
                continue;
            auto* field = new QLineEdit(suggestedInput(input->type()));
            field->setObjectName(QString::fromStdString(input->name()));
            field->setMinimumWidth(260);
            connect(field, &QLineEdit::returnPressed, this, &InputPrompt::submit);
            m_form->addRow(makeLabel(QString::fromStdString(input->name() + "  " + input->type().toString())), field);
            m_fields.append(field);
        }
    }
    setVisible(!m_fields.isEmpty());
    return !m_fields.isEmpty();
}

void InputPrompt::submit()
{
    QStringList assignments;
    for (const QLineEdit* field : m_fields) {
        if (!field->text().trimmed().isEmpty())
            assignments.append(field->objectName() + '=' + field->text());
    }
    m_editor.assignInputs(assignments);
}

Notices::Notices(Editor& editor)
    : m_workspace(editor.workspace()),
      m_error(new NoticeBar("error", true)),
      m_stop(new NoticeBar("stop", true)),
      m_notes(new NoticeBar("notes", false)),
      m_export(new NoticeBar("exported", false)),
      m_prompt(new InputPrompt(editor))
{
    QVBoxLayout* column = makeColumn(this);
    for (QWidget* bar : std::initializer_list<QWidget*>{m_error, m_stop, m_notes, m_export, m_prompt})
        column->addWidget(bar);
    connect(m_prompt, &InputPrompt::loadRequested, this, &Notices::loadRequested);
    connect(&m_workspace, &Workspace::failed, m_error, &NoticeBar::setMessage);
    connect(&editor, &Editor::begun, m_export, &QWidget::hide);
    // A save that works withdraws the error of one that did not.
    connect(&editor, &Editor::changed, this, [this] {
        if (m_error->message() != m_workspace.preparation().problem)
            m_error->hide();
    });
    connect(&m_workspace, &Workspace::preparationChanged, this, &Notices::showPreparation);
    connect(&m_workspace, &Workspace::stateChanged, this, &Notices::showStop);
}

void Notices::showPreparation()
{
    const Preparation& preparation = m_workspace.preparation();
    const bool isAsking = m_prompt->refresh();
    m_error->setMessage(isAsking && !preparation.refusesInputs ? QString() : preparation.problem);
    if (!preparation.restartReason.isEmpty())
        m_error->setMessage(
            preparation.restartReason + '\n' +
            (preparation.problem.isEmpty() ? tr("The run is back at its start.") : asSentence(preparation.problem)));

    QStringList notes;
    for (const QString& notice : preparation.notices)
        notes.append(asSentence(notice));
    // Problems come and go while the user edits, so they are then shown only at their nodes, and this bar keeps its
    // size.
    if (preparation.inference && !m_workspace.document().isEdited) {
        for (const Problem& problem : preparation.inference->problems)
            notes.prepend(
                QString::fromStdString(m_workspace.graph()->node(problem.node)->name() + ": " + problem.message));
    }
    if (notes.join('\n') != m_notes->message())
        m_notes->setMessage(notes.join('\n'));
}

void Notices::showWritten(const QStringList& notices)
{
    QStringList lines;
    for (const QString& notice : notices)
        lines.append(asSentence(notice));
    m_export->setMessage(lines.join('\n'));
}

void Notices::showStop()
{
    const Snapshot* snapshot = m_workspace.snapshot();
    const bool hasStopped = snapshot && !m_workspace.state().isUnderWay;
    const QString message = hasStopped ? QString::fromStdString(snapshot->stop.message) : QString();
    if (message != m_stop->message())
        m_stop->setMessage(message);
}

} // namespace backstep::ui
