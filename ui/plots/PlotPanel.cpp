#include "ui/plots/PlotPanel.h"

#include "ui/plots/NormPlot.h"
#include "ui/plots/PlotFile.h"
#include "ui/widgets/Widgets.h"

#include <QMenu>

namespace backstep::ui {
namespace {

bool hasWhile(const Graph& graph)
{
    bool isFound = false;
    forEachNode(*graph.root(), [&](const Node& node) { isFound = isFound || node.op() == op::While; });
    return isFound;
}

} // namespace

PlotPanel::PlotPanel(Workspace& workspace, Pass pass)
    : m_workspace(workspace),
      m_pass(pass),
      m_plot(new NormPlot),
      m_loopChooser(makeChooser([this](QMenu& menu) { fillLoopMenu(menu); })),
      m_export(makeIconButton("export", tr("Export as PNG, PDF, SVG or CSV")))
{
    makeColumn(this)->addWidget(m_plot);
    setMinimumHeight(80);
    m_loopChooser->setToolTip(tr("The loop to plot"));
    m_loopChooser->setObjectName("loopChooser");
    m_export->setObjectName("export");
    connect(m_export, &QToolButton::clicked, this, &PlotPanel::exportPlot);
    connect(m_plot, &NormPlot::tripClicked, this, [this](std::int64_t ordinal) {
        if (m_loop)
            m_workspace.debugger().seekTrip(*m_loop, ordinal, m_pass);
    });
    connect(&workspace, &Workspace::stateChanged, this, &PlotPanel::refresh);
    connect(&workspace, &Workspace::documentChanged, this, [this] {
        m_loop.reset();
        if (m_workspace.document().isEdited && (!m_chosenLoop || m_workspace.graph()->node(*m_chosenLoop)))
            return; // What is drawn stays until the new run begins, so that nothing flickers.
        m_chosenLoop.reset();
        m_plot->setData({});
        refresh();
    });
}

QList<QWidget*> PlotPanel::controls() const
{
    return {m_loopChooser, m_export};
}

void PlotPanel::refresh()
{
    const Snapshot* snapshot = m_workspace.snapshot();
    if (!snapshot)
        m_loop.reset();
    else if (m_chosenLoop)
        m_loop = m_chosenLoop;
    else if (!m_loop || !m_workspace.state().isUnderWay)
        m_loop = likeliestLoop(*m_workspace.graph(), *snapshot);

    PlotData plotted;
    if (m_loop)
        plotted = PlotData::of(*m_workspace.graph(), m_workspace.names(), *snapshot, *m_loop, m_pass);
    if (const std::optional<FormerRun>& former = m_workspace.formerRun())
        plotted.compareWith(*former->snapshot);
    m_loopChooser->setVisible(m_loop.has_value());
    m_loopChooser->setText(withoutMnemonics(fontMetrics().elidedText(plotted.loopLabel, Qt::ElideMiddle, 180)));
    m_export->setEnabled(plotted.hasSamples());
    m_plot->setData(std::move(plotted), hint(m_loop.has_value()));
}

QString PlotPanel::hint(bool hasLoop) const
{
    const Snapshot* snapshot = m_workspace.snapshot();
    if (!snapshot)
        return {};
    const bool isOver = snapshot->frontier == Position::end();
    // What a loop carries is known once it has run.
    if (!hasLoop && (isOver || !hasWhile(*m_workspace.graph())))
        return tr("Nothing to plot: no loop carries a float tensor,\nand none is watched.");
    if (m_workspace.formerRun() && snapshot->frontier == Position())
        return tr("F7 reruns to where you were.");
    if (m_pass == Pass::Forward)
        return isOver ? tr("This loop made no trip.")
                      : tr("Continue (F5) to see each carried value's norm on every trip.");
    if (isOver)
        return tr("No gradient reaches what this loop carries.");
    return m_workspace.state().isUnderWay ? tr("Gradients appear once the backward pass reaches the loop.")
                                          : tr("Continue (F5) to see the gradient's norm on every trip.");
}

void PlotPanel::fillLoopMenu(QMenu& menu)
{
    if (!m_workspace.snapshot())
        return;
    const auto addChoice = [&](const QString& text, std::optional<NodeId> loop) {
        addMenuChoice(menu, text, loop == m_chosenLoop, [this, loop] {
            m_chosenLoop = loop;
            refresh();
        });
    };
    addChoice(tr("The loop around the position"), {});
    menu.addSeparator();
    for (const Node* loop : plottedLoops(*m_workspace.graph(), *m_workspace.snapshot())) {
        const QString indent(4 * countOf(enclosingLoops(*loop->block())), ' ');
        addChoice(indent + m_workspace.names().node(*loop), loop->id());
    }
}

void PlotPanel::exportPlot()
{
    const QStringList filters{tr("Picture (*.png)"), tr("PDF (*.pdf)"), tr("Drawing (*.svg)"), tr("Table (*.csv)")};
    askFileToSave(this, tr("Export the plot"), filters,
                  [this](const QString& path) { m_workspace.attempt([&] { savePlots({m_plot}, path); }); });
}

} // namespace backstep::ui
