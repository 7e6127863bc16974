#include "ui/window/Workbench.h"

#include "ui/canvas/GraphView.h"
#include "ui/inspector/Inspector.h"
#include "ui/panels/Breakpoints.h"
#include "ui/panels/Console.h"
#include "ui/panels/Findings.h"
#include "ui/panels/Outline.h"
#include "ui/panels/Parameters.h"
#include "ui/panels/Profile.h"
#include "ui/panels/Watches.h"
#include "ui/plots/PlotPanel.h"
#include "ui/timeline/Timeline.h"
#include "ui/widgets/Dock.h"
#include "ui/widgets/Widgets.h"

#include <QSettings>

namespace backstep::ui {

Workbench::Workbench(Workspace& workspace) : m_workspace(workspace), m_canvas(new GraphView)
{
    setWindowFlags(Qt::Widget);
    setDockOptions(AllowNestedDocks | AllowTabbedDocks);
    setCorner(Qt::BottomRightCorner, Qt::RightDockWidgetArea);
    m_canvas->setAcceptDrops(false);
    setCentralWidget(m_canvas);
    bindCanvas();
    addPanels();
    resetArrangement();
    connect(&workspace, &Workspace::diagnosisChanged, this, [this] {
        if (m_workspace.diagnosis())
            dock("findings").present();
    });
    connect(&workspace, &Workspace::profileChanged, this, [this] {
        if (!m_workspace.nodeProfiles().empty())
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
    add("parameters", tr("Parameters"), new Parameters(m_workspace));
    add("findings", tr("Findings"), new Findings(m_workspace));
    add("inspector", tr("Inspector"), new Inspector(m_workspace));
    Dock* timeline = add("timeline", tr("Timeline"), new Timeline(m_workspace));
    timeline->setFeatures(timeline->features() | QDockWidget::DockWidgetVerticalTitleBar);
    addPlot("gradients", tr("Gradients"), Pass::Backward);
    addPlot("values", tr("Values"), Pass::Forward);
    add("console", tr("Console"), new Console(m_workspace));
    add("breakpoints", tr("Breakpoints"), new Breakpoints(m_workspace));
    add("watches", tr("Watches"), new Watches(m_workspace));
    QToolButton* measure = makeButton(tr("Measure"), "link");
    measure->setObjectName("measure");
    connect(measure, &QToolButton::clicked, &m_workspace, &Workspace::profile);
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
    stack("outline", {"parameters"});
    stack("gradients", {"values"});
    stack("console", {"breakpoints", "watches", "profile"});

    const auto share = [](int whole, double part) { return qRound(whole * part); };
    resizeDocks({&dock("outline"), &dock("inspector")},
                {std::max(240, share(width(), 0.165)), std::max(310, share(width(), 0.215))}, Qt::Horizontal);
    resizeDocks({&dock("gradients"), &dock("console")}, {share(width(), 0.45), share(width(), 0.33)}, Qt::Horizontal);
    resizeDocks({&dock("gradients")}, {share(height(), 0.26)}, Qt::Vertical);
    resizeDocks({&dock("outline"), &dock("findings")}, {share(height(), 0.35), share(height(), 0.3)}, Qt::Vertical);
}

void Workbench::saveArrangement() const
{
    if (m_isArranged)
        QSettings().setValue("arrangement", saveState());
}

void Workbench::showEvent(QShowEvent* event)
{
    // Only now is the size known that the panels share.
    if (!std::exchange(m_isArranged, true) && !restoreState(QSettings().value("arrangement").toByteArray()))
        resetArrangement();
    QMainWindow::showEvent(event);
}

void Workbench::bindCanvas()
{
    Workspace* workspace = &m_workspace;
    connect(m_canvas, &GraphView::nodeSelected, this, [workspace](NodeId node) { workspace->select({.node = node}); });
    connect(m_canvas, &GraphView::valueSelected, this,
            [workspace](ValueId value) { workspace->select({.value = value}); });
    connect(m_canvas, &GraphView::selectionCleared, this, [workspace] { workspace->select({}); });
    connect(m_canvas, &GraphView::breakpointToggled, workspace, &Workspace::toggleBreakpoint);
    connect(m_canvas, &GraphView::watchRequested, workspace, &Workspace::toggleWatch);
    connect(m_canvas, &GraphView::runToRequested, workspace, &Workspace::runTo);
    connect(m_canvas, &GraphView::hiddenNodesChanged, this,
            [this] { m_workspace.setSkippedNodes(m_canvas->hiddenNodes()); });

    connect(workspace, &Workspace::documentChanged, this, [this] { m_canvas->setGraph(m_workspace.document().graph); });
    connect(workspace, &Workspace::preparationChanged, this,
            [this] { m_canvas->setInference(m_workspace.preparation().inference); });
    connect(workspace, &Workspace::stateChanged, this, &Workbench::showState);
    connect(workspace, &Workspace::diagnosisChanged, this, [this] { m_canvas->setFindings(m_workspace.faults()); });
    connect(workspace, &Workspace::selectionChanged, this, &Workbench::showSelection);
}

void Workbench::showState()
{
    m_canvas->setSnapshot(m_workspace.state().snapshot);
    m_canvas->setBreakpoints(m_workspace.state().breakpointNodes());
    m_canvas->setFindings(m_workspace.faults());
}

void Workbench::showSelection()
{
    const Selection& selection = m_workspace.selection();
    if (selection.node) {
        if (selection.node != m_canvas->selectedNode())
            m_canvas->selectNode(*selection.node);
    } else if (!selection.value) {
        m_canvas->clearSelection();
    } else if (m_canvas->selectedNode() || selection.value != m_canvas->selectedValue()) {
        m_canvas->selectValue(*selection.value);
    }
}

} // namespace backstep::ui
