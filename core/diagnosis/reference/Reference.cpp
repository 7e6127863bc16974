#include "core/diagnosis/reference/Reference.h"

#include "core/base/Notices.h"
#include "core/debug/session/SessionInternals.h"
#include "core/diagnosis/reference/WideModel.h"
#include "core/ops/Recorded.h"

namespace backstep {
namespace {

/// Other rounding moves every value a little, which must not be taken for another step.
void holdToRecording(Node& node)
{
    constexpr double toleranceOfReplays = 0.1;
    if (node.op() == op::RecordedDraw) {
        while (node.inputs().size() > 2)
            node.eraseInput(countOf(node.inputs()) - 1);
    } else if (node.op() == op::Decision && node.inputs().size() == 2) {
        node.replaceInput(0, node.input(1));
    } else if (node.op() == op::Replayed) {
        node.setAttribute("tolerance", toleranceOfReplays);
    }
}

} // namespace

Project heldToSession(Examination& examination, Project project)
{
    constexpr std::int64_t tripFactor = 8;
    constexpr std::int64_t spareTrips = 1000;
    const OwnResults& own = examination.shared<OwnResults>();
    project.options.maxTrips = std::min(project.options.maxTrips, tripFactor * own.mostTrips + spareTrips);
    std::unique_ptr<Graph> graph = project.graph->clone();
    forEachNode(*graph->root(), holdToRecording);
    project.graph = std::move(graph);
    return project;
}

Trial runTrial(Examination& examination, Project project, bool withGradients)
{
    const OwnResults& own = examination.shared<OwnResults>();
    project = heldToSession(examination, std::move(project));
    Trial trial;
    const auto run = [&] {
        Engine engine(std::make_shared<const Program>(project.graph, project.options),
                      examination.session().internals().device, project.options,
                      withGradients && own.hasGradients ? Engine::Mode::Gradient : Engine::Mode::Forward,
                      Precision::Fast);
        trial.results = resultsOf(runThrough(engine, project.inputs));
    };
    try {
        withNotices([](const std::string&) {}, run);
    } catch (const Interrupted&) {
        throw;
    } catch (const Error& error) {
        trial.whyNot = error.what();
    } catch (const std::bad_alloc&) {
        trial.whyNot = "out of memory";
    }
    return trial;
}

Reference::Reference(Examination& examination)
{
    if (!examination.session().whatIfs().empty()) {
        m_trial.whyNot = "a value was replaced by hand, which a run in float64 cannot follow";
        return;
    }
    examination.shared<OwnResults>();
    m_trial = runTrial(examination, widenedTo(examination.project(), DType::Float64));
    if (!m_trial.whyNot.empty())
        m_trial.whyNot.insert(0, "the model does not run in float64: ");
}

OwnResults::OwnResults(Examination& examination)
{
    Debuggee& debuggee = examination.debuggee();
    debuggee.seek(Position::end());
    results = resultsOf(debuggee.machine());
    hasGradients = debuggee.position() == Position::end();
    for (const auto& [loop, trips] : debuggee.recorder().totalTrips())
        mostTrips = std::max(mostTrips, trips);
    debuggee.keepOnlyResults();
}

} // namespace backstep
