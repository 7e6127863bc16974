#include "ui/window/Fusion.h"

#include "core/runtime/PlanReport.h"
#include "ui/canvas/GraphView.h"
#include "ui/engine/Workspace.h"

#include <QAction>

namespace backstep::ui {
namespace {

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
        workspace.worker().runBeside(QObject::tr("Planning"), [&](const RunRecipe& run) {
            return [&, kernels = numberKernels(reportPlans(run.graph, run.inputs, run.device, run.options, false))] {
                canvas.overlay().setKernels(toggle.isChecked() ? kernels : KernelsByNode());
            };
        });
    };
    toggle.setCheckable(true);
    QObject::connect(&toggle, &QAction::toggled, &canvas, refresh);
    QObject::connect(&workspace, &Workspace::preparationChanged, &canvas, refresh);
    // The run behind it may be long, so it is not for a model that the user has not seen yet.
    QObject::connect(&workspace, &Workspace::documentChanged, &toggle,
                     [&] { toggle.setChecked(toggle.isChecked() && workspace.document().isEdited); });
}

} // namespace backstep::ui
