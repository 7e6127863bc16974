#include "ui/panels/Findings.h"

#include "ui/theme/Format.h"
#include "ui/widgets/Style.h"
#include "ui/widgets/Widgets.h"
#include "ui/widgets/Wording.h"

#include <QScrollArea>

namespace backstep::ui {
namespace {

constexpr int mostCards = 40;
constexpr int mostNamesReached = 6;

QString describeReach(const std::vector<std::string>& reaches)
{
    QStringList names;
    for (const std::string& name : reaches)
        names.append(QString::fromStdString(name));
    const QString listed = names.mid(0, mostNamesReached).join(", ");
    if (names.size() <= mostNamesReached)
        return QObject::tr("Reaches %1.").arg(listed);
    return QObject::tr("Reaches %1 and %2 more.").arg(listed, formatCount(names.size() - mostNamesReached));
}

} // namespace

Findings::Findings(Workspace& workspace) : m_workspace(workspace)
{
    auto* content = new QFrame;
    m_cards = makeColumn(content, {8, 0, 8, 8}, 8);
    makeColumn(this)->addWidget(makeScroller(content));
    connect(&workspace, &Workspace::documentChanged, this, &Findings::refresh);
    connect(&workspace, &Workspace::diagnosisChanged, this, &Findings::refresh);
}

void Findings::refresh()
{
    clearLayout(*m_cards);
    const auto say = [this](const QString& text, const char* role) {
        QLabel* label = makeParagraph(text, role);
        label->setContentsMargins(6, 0, 6, 0);
        m_cards->addWidget(label);
    };
    if (const std::optional<Diagnosis>& diagnosis = m_workspace.diagnosis()) {
        if (diagnosis->findings.empty())
            say(tr("Nothing is wrong in this run."), "success");
        int count = 0;
        for (const std::vector<Finding>* list : {&diagnosis->findings, &diagnosis->notes}) {
            for (const Finding& finding : *list) {
                if (++count <= mostCards)
                    m_cards->addWidget(makeCard(finding, list == &diagnosis->findings));
            }
        }
        if (count > mostCards)
            say(tr("%1 more: type diagnose in the console for all of them.").arg(count - mostCards), "muted");
    } else {
        say(tr("Diagnose (Ctrl+D) looks for NaN and Inf, gradients that explode, vanish or never arrive, "
               "and loops that do not end."),
            "muted");
    }
    m_cards->addStretch();
}

QWidget* Findings::makeCard(const Finding& finding, bool isFault)
{
    auto* card = new QFrame;
    card->setObjectName(isFault ? "finding" : "note");
    setRole(*card, isFault ? "faultCard" : "card");
    QVBoxLayout* column = makeColumn(card, {10, 8, 10, 10}, 5);
    const auto addText = [column](const QString& text, const char* role) {
        if (!text.isEmpty())
            column->addWidget(makeParagraph(text, role));
    };
    addText(QString::fromStdString(finding.title), isFault ? "faultHeading" : "heading");

    QToolButton* link = makeButton(tr("Go there"), "link");
    connect(link, &QToolButton::clicked, this, [this, finding] { m_workspace.goTo(finding); });
    auto* source = new ElidedLabel("muted");
    source->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    if (finding.node)
        source->setText(QString::fromStdString(m_workspace.graph()->node(*finding.node)->provenance().location()));
    auto* row = new QHBoxLayout;
    row->addWidget(link);
    row->addWidget(source, 1);
    column->addLayout(row);

    addText(QString::fromStdString(finding.cause), "");
    addText(finding.reaches.empty() ? QString() : describeReach(finding.reaches), "muted");
    addText(QString::fromStdString(finding.remedy), "");
    return card;
}

} // namespace backstep::ui
