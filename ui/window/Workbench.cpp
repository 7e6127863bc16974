#include "ui/window/Workbench.h"

#include "ui/canvas/GraphView.h"
#include "ui/editing/Palette.h"
#include "ui/inspector/Inspector.h"
#include "ui/panels/Breakpoints.h"
#include "ui/panels/Console.h"
#include "ui/panels/Findings.h"
#include "ui/panels/Outline.h"
#include "ui/panels/Parameters.h"
#include "ui/panels/Profile.h"
#include "ui/panels/Watches.h"
#include "ui/plots/PlotPanel.h"
#include "ui/source/SourcePanel.h"
#include "ui/timeline/Timeline.h"
#include "ui/training/TrainingPanel.h"
#include "ui/widgets/Dock.h"
#include "ui/widgets/Widgets.h"
#include "ui/window/CanvasLink.h"

#include <QSettings>

namespace backstep::ui {

Workbench::Workbench(Editor& editor) : m_editor(editor), m_workspace(editor.workspace()), m_canvas(new GraphView)
{
    setWindowFlags(Qt::Widget);
    setDockOptions(AllowNestedDocks | AllowTabbedDocks);
    setCorner(Qt::BottomRightCorner, Qt::RightDockWidgetArea);
    setCentralWidget(m_canvas);
    linkCanvas(*m_canvas, editor);
    addPanels();
    resetArrangement();
    connect(&editor, &Editor::begun, this, &Workbench::presentPanelsForDocument, Qt::QueuedConnection);
    connect(&m_workspace.analyses(), &Analyses::gradientReportChanged, this, &Workbench::presentFindings);
    connect(&m_workspace.analyses(), &Analyses::diagnosisChanged, this, [this] {
        if (m_workspace.analyses().diagnosis())
            presentFindings();
    });
    connect(&dock("training"), &Dock::visibilityChanged, this, &Workbench::makeRoomForTraining, Qt::QueuedConnection);
    for (Dock* list : {&dock("parameters"), &dock("operators")}) {
        const auto makeRoom = [this, list] {
            if (!list->visibleRegion().isEmpty())
                makeRoomInColumn(*list);
        };
        connect(list, &Dock::visibilityChanged, this, makeRoom, Qt::QueuedConnection);
    }
    connect(&m_workspace.analyses(), &Analyses::profileChanged, this, [this] {
        if (!m_workspace.analyses().nodeProfiles().empty())
            dock("profile").present();
    });
}

void Workbench::addPanels()
{
    const auto add = [this](const QString& name, const QString& title, QWidget* panel) {
        m_docks.append(new Dock(name, title, panel, this));
        return m_docks.back();
    };
    const auto addPlot = [&](const QString& name, const QString& title, Pass pass) {
        auto* panel = new PlotPanel(m_workspace, pass);
        Dock* plotDock = add(name, title, panel);
        for (QWidget* control : panel->controls())
            plotDock->addControl(control);
    };
    add("outline", tr("Outline"), new Outline(m_workspace));
    add("parameters", tr("Parameters"), new Parameters(m_editor));
    auto* palette = new Palette;
    connect(palette, &Palette::chosen, m_canvas, [this](const QString& name) { m_canvas->commands().addNode(name); });
    add("operators", tr("Operators"), palette);
    auto* findings = new Findings(m_editor);
    connect(findings, &Findings::remedyChosen, this, &Workbench::applyRemedy);
    add("findings", tr("Findings"), findings);
    add("inspector", tr("Inspector"), new Inspector(m_editor));
    Dock* timeline = add("timeline", tr("Timeline"), new Timeline(m_workspace));
    timeline->setFeatures(timeline->features() | QDockWidget::DockWidgetVerticalTitleBar);
    addPlot("gradients", tr("Gradients"), Pass::Backward);
    addPlot("values", tr("Values"), Pass::Forward);
    add("training", tr("Training"), new TrainingPanel(m_editor));
    add("console", tr("Console"), new Console(m_workspace));
    auto* source = new SourcePanel(m_workspace);
    add("source", tr("Source"), source)->addControl(source->fileChooser());
    add("breakpoints", tr("Breakpoints"), new Breakpoints(m_workspace));
    add("watches", tr("Watches"), new Watches(m_workspace));
    QToolButton* measure = makeButton(tr("Measure"), "link");
    measure->setObjectName("measure");
    connect(measure, &QToolButton::clicked, &m_workspace.analyses(), &Analyses::profile);
    add("profile", tr("Profile"), new Profile(m_workspace))->addControl(measure);
}

Dock& Workbench::dock(const QString& name) const
{
    return **std::ranges::find(m_docks, name, &QObject::objectName);
}

void Workbench::resetArrangement()
{
    for (Dock* each : m_docks) {
        each->setFloating(false);
        removeDockWidget(each);
    }
    const auto place = [this](Qt::DockWidgetArea area, const QString& name) {
        addDockWidget(area, &dock(name));
        dock(name).show();
    };
    const auto split = [this](const QString& first, const QString& second, Qt::Orientation orientation) {
        splitDockWidget(&dock(first), &dock(second), orientation);
        dock(second).show();
    };
    const auto stack = [this](const QString& front, const QStringList& others) {
        for (const QString& other : others) {
            tabifyDockWidget(&dock(front), &dock(other));
            dock(other).show();
        }
        dock(front).raise();
    };
    place(Qt::LeftDockWidgetArea, "outline");
    split("outline", "findings", Qt::Vertical);
    place(Qt::RightDockWidgetArea, "inspector");
    place(Qt::BottomDockWidgetArea, "timeline");
    split("timeline", "gradients", Qt::Vertical);
    split("gradients", "console", Qt::Horizontal);
    stack("outline", {"parameters", "operators"});
    stack("gradients", {"values", "training"});
    stack("console", {"source", "breakpoints", "watches", "profile"});

    const auto share = [](int whole, double part) { return qRound(whole * part); };
    resizeDocks({&dock("outline"), &dock("inspector")},
                {std::max(256, share(width(), 0.165)), std::max(310, share(width(), 0.215))}, Qt::Horizontal);
    resizeDocks({&dock("gradients"), &dock("console")}, {share(width(), 0.38), share(width(), 0.4)}, Qt::Horizontal);
    resizeDocks({&dock("gradients")}, {share(height(), 0.26)}, Qt::Vertical);
    resizeDocks({&dock("outline"), &dock("findings")}, {share(height(), 0.3), share(height(), 0.32)}, Qt::Vertical);
}

void Workbench::saveArrangement() const
{
    if (!m_isArranged)
        return;
    QStringList names;
    for (const Dock* each : m_docks)
        names.append(each->objectName());
    QSettings().setValue("arrangement", saveState());
    QSettings().setValue("arrangedPanels", names);
}

void Workbench::restoreArrangement()
{
    if (!restoreState(QSettings().value("arrangement").toByteArray())) {
        resetArrangement();
        return;
    }
    // An arrangement from an earlier release does not say where these go.
    for (const auto& [name, neighbour] :
         {std::pair{"operators", "outline"}, std::pair{"source", "console"}, std::pair{"training", "gradients"}}) {
        if (!QSettings().value("arrangedPanels").toStringList().contains(name)) {
            tabifyDockWidget(&dock(neighbour), &dock(name));
            dock(neighbour).raise();
        }
    }
}

void Workbench::presentPanelsForDocument()
{
    const Graph& graph = *m_workspace.graph();
    if (graph.root()->nodes().empty())
        dock("operators").raise();
    if (!graph.sources().empty())
        dock("source").raise();
}

void Workbench::presentFindings()
{
    dock("findings").present();
    const std::optional<Diagnosis>& diagnosis = m_workspace.analyses().diagnosis();
    if (m_workspace.analyses().gradientReport() || (diagnosis && !diagnosis->findings.empty()))
        makeRoomInColumn(dock("findings"));
}

/// On a small screen, half of the column beside the canvas holds neither a finding nor a list of any use.
void Workbench::makeRoomInColumn(Dock& wanting)
{
    if (const int wanted = std::min(320, m_canvas->height() * 3 / 4); wanting.height() < wanted)
        resizeDocks({&wanting}, {wanted}, Qt::Vertical);
}

void Workbench::applyRemedy(const Edit& remedy)
{
    const bool showedAll = std::ranges::all_of(m_workspace.graph()->root()->nodes(), [this](const Node* node) {
        const QRect rect = m_canvas->nodeRect(node->id());
        return rect.isEmpty() || m_canvas->viewport()->rect().contains(rect);
    });
    // The remedy's button is about to be deleted, which would pass the focus to an arbitrary widget.
    m_canvas->setFocus();
    if (!m_editor.attempt(remedy))
        return;
    if (showedAll)
        m_canvas->camera().fit();
    m_workspace.analyses().diagnose();
}

/// The training panel has two plots and their controls, so it needs more room than the panels that share its place.
void Workbench::makeRoomForTraining(bool isVisible)
{
    Dock* training = &dock("training");
    const QSize wanted(qRound(width() * 0.55), std::min(260, height() * 3 / 8));
    if (isVisible && training->height() < wanted.height())
        resizeDocks({training}, {wanted.height()}, Qt::Vertical);
    if (isVisible && training->width() < wanted.width())
        resizeDocks({training}, {wanted.width()}, Qt::Horizontal);
}

void Workbench::showEvent(QShowEvent* event)
{
    // The size that the panels share is not known before the window is shown.
    if (!std::exchange(m_isArranged, true))
        restoreArrangement();
    QMainWindow::showEvent(event);
}

} // namespace backstep::ui
