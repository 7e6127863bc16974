#include "ui/panels/Findings.h"

#include "core/debug/report/SourceLines.h"
#include "core/diagnosis/report/Verdict.h"
#include "core/formats/Model.h"
#include "core/ir/Ports.h"
#include "ui/theme/Format.h"
#include "ui/widgets/Style.h"
#include "ui/widgets/Widgets.h"
#include "ui/widgets/Wording.h"
#include "ui/widgets/WrappingButton.h"

#include <QScrollArea>

#include <cmath>

namespace backstep::ui {
namespace {

constexpr int mostCards = 40;
constexpr double notableRounding = 1e-2;

void addCardText(QVBoxLayout& card, const QString& text, const char* role = "")
{
    if (!text.isEmpty())
        card.addWidget(makeParagraph(text, role));
}

/// `sentence` has %1 for the detail, and is left out if there is none.
void addCardDetail(QVBoxLayout& card, const QString& sentence, const std::string& detail, const char* role = "muted")
{
    if (!detail.empty())
        addCardText(card, sentence.arg(QString::fromStdString(detail)), role);
}

QWidget* makeCardButton(const QString& text, const std::function<void()>& act)
{
    auto* button = new WrappingButton(text);
    QObject::connect(button, &QAbstractButton::clicked, button, act);
    return button;
}

QString describeCheck(const InputCheck& check)
{
    if (const auto& mismatch = check.mismatch) {
        const QString where = mismatch->index
                                  ? QObject::tr("At %1").arg(QString::fromStdString(formatDims(*mismatch->index)))
                                  : QObject::tr("Along a random direction");
        return QObject::tr("%1 the gradient is %2, but differences give %3.")
            .arg(where, formatNumber(mismatch->gradient, 6), formatNumber(mismatch->difference, 6));
    }
    QString text =
        QObject::tr("%1 of %2 agreed").arg(formatCount(check.agreed), formatCount(check.probes, QObject::tr("probe")));
    text += check.agreed > 0 ? QObject::tr(", to within %1.").arg(formatNumber(check.error, 2)) : ".";
    if (check.notSmooth > 0)
        text += QObject::tr(" At %1 the loss is not smooth, so differences prove nothing.").arg(check.notSmooth);
    if (check.tooSmall > 0)
        text += QObject::tr(" At %1 the slope is too small to measure.").arg(check.tooSmall);
    return text;
}

} // namespace

Findings::Findings(Editor& editor) : m_editor(editor), m_workspace(editor.workspace())
{
    auto* content = new QFrame;
    m_cards = makeColumn(content, {8, 0, 8, 8}, 8);
    makeColumn(this)->addWidget(makeScroller(content));
    connect(&m_workspace, &Workspace::documentChanged, this, &Findings::refresh);
    connect(&m_workspace.analyses(), &Analyses::diagnosisChanged, this, &Findings::refresh);
    connect(&m_workspace.analyses(), &Analyses::gradientReportChanged, this, &Findings::refresh);
}

void Findings::refresh()
{
    clearLayout(*m_cards);
    if (const Inference* inference = m_workspace.preparation().inference.get())
        addProblems(inference->problems);
    if (const std::optional<GradientReport>& report = m_workspace.analyses().gradientReport())
        addGradientReport(*report);
    if (const std::optional<Diagnosis>& diagnosis = m_workspace.analyses().diagnosis())
        addDiagnosis(*diagnosis);
    if (m_cards->count() == 0)
        addIntroduction();
    m_cards->addStretch();
}

void Findings::addIntroduction()
{
    for (const Example& example : listExamples()) {
        if (m_editor.source().toStdString() == std::string(examplePrefix) + example.name)
            addCardText(addCard("introduction", {}, false), QString::fromStdString(example.description).remove('`'));
    }
    say(tr("Diagnose (Ctrl+D) looks for NaN and Inf, lost precision, mistakes in the loss, "
           "gradients that explode, vanish or never arrive, and loops that do not end."),
        "muted");
}

void Findings::say(const QString& text, const char* role)
{
    QLabel* label = makeParagraph(text, role);
    label->setContentsMargins(6, 0, 6, 0);
    m_cards->addWidget(label);
}

QVBoxLayout& Findings::addCard(const QString& name, const QString& title, bool isFault)
{
    auto* card = new QFrame;
    card->setObjectName(name);
    setRole(*card, isFault ? "faultCard" : "card");
    QVBoxLayout* column = makeColumn(card, {10, 8, 10, 10}, 5);
    addCardText(*column, title, isFault ? "faultHeading" : "heading");
    m_cards->addWidget(card);
    return *column;
}

void Findings::addProblems(const std::vector<Problem>& problems)
{
    if (problems.empty())
        return;
    QVBoxLayout& card =
        addCard("problems", tr("%1 in the graph").arg(formatCount(countOf(problems), tr("problem"))), false);
    setRole(*card.itemAt(0)->widget(), "warning");
    for (int index = 0; index < std::min(countOf(problems), mostCards); ++index) {
        // A problem with a block's outputs is shown on the frame that owns the block.
        const Node* node = m_workspace.graph()->node(problems[index].node);
        if (backstep::isHidden(*node))
            node = node->block()->owner();
        if (node)
            card.addWidget(makeCardButton(m_workspace.names().node(*node),
                                          [this, id = node->id()] { m_workspace.select({.node = id}); }));
        addCardText(card, asSentence(QString::fromStdString(problems[index].message)));
    }
}

void Findings::addGradientReport(const GradientReport& report)
{
    if (report.checks.empty())
        say(tr("No float input or parameter has a gradient to check."), "muted");
    std::vector<InputCheck> checks = report.checks;
    std::ranges::stable_partition(
        checks, [](const InputCheck& check) { return check.verdict() != InputCheck::Verdict::Agrees; });
    for (int index = 0; index < std::min(countOf(checks), mostCards); ++index) {
        const InputCheck& check = checks[index];
        const bool differs = check.verdict() == InputCheck::Verdict::Differs;
        const bool agrees = check.verdict() == InputCheck::Verdict::Agrees;
        const QString title = agrees    ? tr("The gradient of %1 agrees with finite differences")
                              : differs ? tr("The gradient of %1 differs from finite differences")
                                        : tr("Finite differences cannot judge the gradient of %1");
        QVBoxLayout& card = addCard("check", title.arg(literalText(check.name)), differs);
        if (agrees)
            setRole(*card.itemAt(0)->widget(), "success");
        addCardText(card, describeCheck(check));
        if (std::isnan(check.rounding) || check.rounding > notableRounding)
            addCardText(card, tr("That is in float64. As the model computes it, the gradient is far from that."),
                        "fault");
    }
    if (countOf(checks) > mostCards)
        say(tr("%1 more: backstep grad --check lists all of them.").arg(countOf(checks) - mostCards), "muted");
}

void Findings::addDiagnosis(const Diagnosis& diagnosis)
{
    if (const std::string outcome = describeOutcome(diagnosis); !outcome.empty()) {
        say(QString::fromStdString(outcome), diagnosis.wasInterrupted ? "warning" : "success");
        if (const std::string checked = describeChecksMade(diagnosis); !checked.empty())
            say(tr("Checked for %1.").arg(QString::fromStdString(checked)), "muted");
        for (const std::string& skipped : describeChecksSkipped(diagnosis))
            say(tr("Not checked for %1.").arg(QString::fromStdString(skipped)), "muted");
    }
    if (!diagnosis.madeUpInputs.empty())
        say(QString::fromStdString(describeMadeUpInputs(diagnosis.madeUpInputs)), "warning");
    int count = 0;
    for (const std::vector<Finding>* list : {&diagnosis.findings, &diagnosis.notes}) {
        for (const Finding& finding : *list) {
            if (++count <= mostCards)
                addFinding(finding, list == &diagnosis.findings);
        }
    }
    if (count > mostCards)
        say(tr("%1 more: type diagnose in the console for all of them.").arg(count - mostCards), "muted");
}

void Findings::addFinding(const Finding& finding, bool isFault)
{
    QVBoxLayout& card = addCard(isFault ? "finding" : "note", QString::fromStdString(finding.title), isFault);
    addCardText(card, QString::fromStdString(finding.cause));
    QToolButton* link = makeButton(tr("Go there"), "link");
    connect(link, &QToolButton::clicked, this, [this, finding] { m_workspace.debugger().goTo(finding); });
    auto* source = new ElidedLabel("muted");
    source->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    if (finding.node)
        source->setText(QString::fromStdString(m_workspace.graph()->node(*finding.node)->provenance().location()));
    auto* row = new QHBoxLayout;
    row->addWidget(link);
    row->addWidget(source, 1);
    card.addLayout(row);

    if (finding.node) {
        const std::string_view line = sourceLineOf(*m_workspace.graph()->node(*finding.node));
        addCardText(card, literalText(line), "code");
    }
    if (const std::optional<Mend>& mend = finding.mend) {
        QWidget* button =
            makeCardButton(literalText(mend->edit.label), [this, edit = mend->edit] { emit remedyChosen(edit); });
        button->setObjectName("remedy");
        button->setToolTip(tr("Makes this edit and diagnoses again. Ctrl+Z undoes it."));
        card.addWidget(button);
        addCardText(card, QString::fromStdString(mend->outcome), "muted");
        if (mend->patch && mend->patch->isWholeLine)
            addCardText(card, QString::fromStdString(mend->patch->after), "code");
    }
    const Graph& graph = *m_workspace.graph();
    for (const Cause& cause : finding.because)
        addCardDetail(card, tr("Because %1."), describeCause(graph, cause), "");
    addCardDetail(card, tr("From %1."), describeRows(finding.rows));
    addCardDetail(card, tr("Reaches %1."), describeReach(finding.reaches));
    addCardDetail(card, tr("Also %1."), describeMerged(graph, finding));
    addCardText(card, QString::fromStdString(finding.remedy));
}

} // namespace backstep::ui
