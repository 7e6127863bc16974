#include "ui/window/CanvasLink.h"

#include "core/runtime/PlanReport.h"
#include "ui/canvas/GraphView.h"
#include "ui/editing/Editor.h"

#include <QAction>

namespace backstep::ui {
namespace {

void showSelectionOn(GraphView& canvas, const Selection& selection)
{
    if (selection.node) {
        // The canvas treats the last node as the main one.
        std::vector<NodeId> nodes = selection.others;
        nodes.push_back(*selection.node);
        if (!std::ranges::is_permutation(nodes, canvas.selector().selectedNodes()))
            canvas.selector().selectNodes(nodes);
    } else if (!selection.value) {
        canvas.selector().clear();
    } else if (canvas.selector().selectedNode() || selection.value != canvas.selector().selectedValue()) {
        canvas.selector().selectValue(*selection.value);
    }
}

void linkSelection(GraphView& canvas, Workspace& workspace)
{
    QObject::connect(&canvas, &GraphView::nodeSelected, &workspace, [&](NodeId node) {
        Selection selection{.node = node, .others = canvas.selector().selectedNodes()};
        std::erase(selection.others, node);
        workspace.select(selection);
    });
    QObject::connect(&canvas, &GraphView::valueSelected, &workspace,
                     [&](ValueId value) { workspace.select({.value = value}); });
    QObject::connect(&canvas, &GraphView::selectionCleared, &workspace, [&] { workspace.select({}); });
    QObject::connect(&workspace, &Workspace::selectionChanged, &canvas,
                     [&] { showSelectionOn(canvas, workspace.selection()); });
}

void linkRun(GraphView& canvas, Workspace& workspace)
{
    QObject::connect(&canvas, &GraphView::breakpointToggled, &workspace.debugger(), &Debugger::toggleBreakpoint);
    QObject::connect(&canvas, &GraphView::watchRequested, &workspace.debugger(), &Debugger::toggleWatch);
    QObject::connect(&canvas, &GraphView::runToRequested, &workspace.debugger(), &Debugger::runTo);
    QObject::connect(&canvas, &GraphView::hiddenNodesChanged, &workspace,
                     [&] { workspace.setSkippedNodes(canvas.expander().hiddenNodes()); });
    QObject::connect(&workspace, &Workspace::preparationChanged, &canvas,
                     [&] { canvas.setInference(workspace.preparation().inference); });
    QObject::connect(&workspace.analyses(), &Analyses::diagnosisChanged, &canvas,
                     [&] { canvas.overlay().setFindings(workspace.faults()); });
    QObject::connect(&workspace, &Workspace::stateChanged, &canvas, [&] {
        canvas.overlay().setSnapshot(workspace.state().snapshot);
        canvas.overlay().setBreakpoints(workspace.state().breakpointNodes());
        canvas.overlay().setFindings(workspace.faults());
    });
}

using KernelsByNode = std::map<NodeId, std::pair<int, QString>>;

/// A node that takes several kernels counts with the first.
KernelsByNode numberKernels(const std::vector<PlanSection>& sections)
{
    KernelsByNode kernels;
    int number = 0;
    for (const PlanSection& section : sections) {
        for (const PlannedKernel& kernel : section.kernels) {
            const QString line =
                QObject::tr("Kernel %1: %2").arg(++number).arg(QString::fromStdString(kernel.description));
            for (const NodeId node : kernel.nodes) {
                QString& lines = kernels.try_emplace(node, number, QString()).first->second.second;
                lines += (lines.isEmpty() ? "" : "\n") + line;
            }
        }
    }
    return kernels;
}

} // namespace

void linkFusion(QAction& toggle, GraphView& canvas, Workspace& workspace)
{
    const auto refresh = [&] {
        canvas.overlay().setKernels({});
        const Preparation& preparation = workspace.preparation();
        if (!toggle.isChecked() || !preparation.problem.isEmpty() || !preparation.inference ||
            !preparation.inference->problems.empty())
            return;
        workspace.worker().runBeside(QObject::tr("Planning"), [&](const RunSpec& run) {
            return [&, kernels = numberKernels(reportPlans(run.graph, run.inputs, run.device, run.options, false))] {
                canvas.overlay().setKernels(toggle.isChecked() ? kernels : KernelsByNode());
            };
        });
    };
    toggle.setCheckable(true);
    QObject::connect(&toggle, &QAction::toggled, &canvas, refresh);
    QObject::connect(&workspace, &Workspace::preparationChanged, &canvas, refresh);
    // Finding the kernels may take a long run, so the toggle is switched off when another model is opened.
    QObject::connect(&workspace, &Workspace::documentChanged, &toggle,
                     [&] { toggle.setChecked(toggle.isChecked() && workspace.document().isEdited); });
}

void linkCanvas(GraphView& canvas, Editor& editor)
{
    canvas.commands().setEditable(true);
    linkSelection(canvas, editor.workspace());
    linkRun(canvas, editor.workspace());
    QObject::connect(&canvas, &GraphView::editRequested, &editor, &Editor::attempt);
    QObject::connect(&canvas, &GraphView::expansionChanged, &editor, &Editor::setExpanded);
    QObject::connect(&editor, &Editor::refused, &canvas,
                     [&](const QString& reason) { canvas.editor().refuse(reason); });
    QObject::connect(&editor, &Editor::begun, &canvas,
                     [&] { canvas.setGraph(editor.project().graph, editor.project().arrangement); });
    QObject::connect(&editor, &Editor::edited, &canvas, [&](const Created& created) {
        canvas.setEditedGraph(editor.project().graph, editor.project().arrangement, created);
    });
}

} // namespace backstep::ui
