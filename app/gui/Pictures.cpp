#include "app/gui/Pictures.h"

#include "app/common/Devices.h"
#include "core/debug/session/Session.h"
#include "core/project/FloatMode.h"
#include "core/project/Project.h"
#include "ui/canvas/Render.h"
#include "ui/plots/PlotFile.h"

namespace backstep {

void renderModel(const ModelOptions& options, const std::string& file)
{
    const Project project = options.open();
    // A picture needs no inputs, so none is asked for or made up unless the user gave some.
    const bool hasInputs = !options.inputs.files.empty() || !options.inputs.assignments.empty();
    const auto [graph, inputs, notices] = convertFloats(
        project.graph, hasInputs ? resolveInputs(project, options.inputsFor(project)).tensors : project.inputs,
        floatModeOf(project));
    renderGraph(graph, QString::fromStdString(file),
                {.inference = std::make_shared<Inference>(inferTypes(*graph, inputs, *openDevice("cpu")))});
}

void plotGradients(const ModelOptions& options, const std::string& file)
{
    const Project project = options.open();
    const auto [graph, inputs, notices] =
        convertFloats(project.graph, resolveInputs(project, options.inputsFor(project)).tensors, floatModeOf(project));
    Session session(graph, inputs, openDevice(RunTarget::parse(options.device).device), project.options);
    if (const Stop stop = session.seek(Position::end()); stop.reason != StopReason::End)
        fail("{}", stop.message);

    const Snapshot snapshot = session.snapshot(false);
    const DisplayNames names(*graph);
    std::vector<std::unique_ptr<ui::NormPlot>> owned;
    std::vector<const ui::NormPlot*> plots;
    for (const Node* loop : ui::plottedLoops(*graph, snapshot)) {
        if (auto data = ui::PlotData::of(*graph, names, snapshot, loop->id(), Pass::Backward); data.hasSamples()) {
            plots.push_back(owned.emplace_back(std::make_unique<ui::NormPlot>()).get());
            owned.back()->setData(std::move(data));
        }
    }
    if (plots.empty())
        fail("{}: there is nothing to plot, since no gradient passes through a trip of a loop", options.model);
    ui::savePlots(plots, QString::fromStdString(file));
}

} // namespace backstep
