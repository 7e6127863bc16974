#include "ui/training/TrainingRun.h"

#include "core/project/FloatMode.h"
#include "core/project/editing/Draft.h"
#include "core/train/DataRefusal.h"
#include "core/train/LiveTraining.h"
#include "core/train/Parameters.h"
#include "ui/widgets/Wording.h"

namespace backstep::ui {
namespace {

/// The weights of `trained` that are still parameters of `graph`, with the same dtype and shape.
NamedTensors weightsThatFit(const Graph& trained, const Graph& graph)
{
    NamedTensors weights;
    for (const Value* input : trained.root()->inputs()) {
        const Value* own = graph.findValue(input->name());
        if (input->isParameter() && own && own->isParameter() &&
            own->stored()->tensor.dtype() == input->stored()->tensor.dtype() &&
            own->stored()->tensor.sizes() == input->stored()->tensor.sizes())
            weights.push_back({input->name(), input->stored()->tensor});
    }
    return weights;
}

Edit adoptTraining(const Project& base, const Project& next)
{
    return {fmt::format("Train to step {}", next.training->steps), [base, next](Draft& draft) {
                Project& project = draft.project;
                project.training = next.training;
                project.options.seed = next.options.seed;
                // If the user has edited the graph meanwhile, the edit stays and only the weights that still fit are
                // taken.
                if (project.graph != base.graph) {
                    project = withWeights(project, weightsThatFit(*next.graph, *project.graph));
                    return Created();
                }
                project.graph = next.graph;
                project.inputs = next.inputs;
                project.options.loss = next.options.loss;
                return Created();
            }};
}

LiveTraining liveTrainingFor(Trainer::Setup setup, const TrainingCurves& curves)
{
    try {
        return LiveTraining(std::move(setup), curves);
    } catch (const DataRefusal& refusal) {
        fail("{}. In the training settings, choose {}", refusal.what(),
             refusal.kind() == DataRefusal::Kind::Different ? "the same data, or Go on with other data"
                                                            : "data, or Use the model's own inputs");
    }
}

} // namespace

TrainingRun::TrainingRun(Editor& editor, QObject* parent) : QObject(parent), m_editor(editor)
{
    connect(&m_thread, &Engine::failed, &editor.workspace(), &Workspace::reportFailure);
    connect(&m_thread, &Engine::idleChanged, this, [this] {
        m_isRunning = !m_thread.isIdle();
        emit changed();
    });
    connect(&editor, &Editor::changed, this, &TrainingRun::followEditor);
    connect(&editor.workspace().analyses(), &Analyses::diagnosisChanged, this, &TrainingRun::goToFault);
}

std::int64_t TrainingRun::stepsMade() const
{
    const auto& state = m_editor.project().training;
    return m_isRunning ? m_shown.steps : state ? state->steps : 0;
}

void TrainingRun::start(const TrainingOptions& options, const Data& data, std::int64_t endStep)
{
    if (m_isRunning)
        return;
    m_base = m_editor.project();
    m_projectNumber = m_editor.stamp().project;
    Trainer::Setup setup{m_base, m_base.training ? *m_base.training : TrainingState()};
    if (options.optimizer != setup.state.options.optimizer ||
        (options.momentum == 0) != (setup.state.options.momentum == 0))
        setup.state.optimizerState.clear();
    setup.state.options = options;
    setup.dataFile = data.file.toStdString();
    setup.allowsNewData = data.mayBeNew;
    setup.allowsExamples = data.allowsExamples;
    if (m_shown.steps != setup.state.steps)
        m_shown = {setup.state.steps};
    m_rate = options.rate;
    m_isAtBadStep = false;
    m_isRunning = true;
    m_thread.submit(
        Engine::Kind::Analysis, {},
        [this, setup, endStep, progress = m_shown, devices = m_editor.workspace().worker().deviceFactory()] {
            train(setup, endStep, progress, devices);
        });
    emit changed();
}

void TrainingRun::pause()
{
    m_thread.cancel({Engine::Kind::Analysis});
}

void TrainingRun::train(Trainer::Setup setup, std::int64_t endStep, Progress progress, const DeviceFactory& devices)
{
    setup.devices = {devices.open(RunTarget::parseSaved(setup.project.device).device)};
    LiveTraining training = liveTrainingFor(std::move(setup), progress.curves);
    Trainer& trainer = training.trainer();
    if (progress.trained != trainer.trained())
        training.forgetCurves();
    progress.trained = trainer.trained();
    progress.notices = toQStrings(trainer.notices());

    const auto show = [&] {
        progress.steps = trainer.stepsMade();
        progress.curves = training.curves();
        m_isProgressInFlight = true;
        m_thread.post([this, progress] {
            m_isProgressInFlight = false;
            if (m_projectNumber == m_editor.stamp().project)
                m_shown = progress;
            emit changed();
        });
    };
    bool isBad = false;
    const auto finish = [&] {
        show();
        m_thread.post([this, next = trainer.nextStep(), isBad] { conclude(next, isBad); });
    };
    constexpr std::chrono::milliseconds showInterval(200);
    auto lastShown = std::chrono::steady_clock::now();
    try {
        while (!isBad && trainer.stepsMade() < endStep && !m_thread.isInterrupted()) {
            trainer.setRate(m_rate);
            isBad = training.step().badReplica.has_value();
            if (const auto now = std::chrono::steady_clock::now();
                now - lastShown > showInterval && !m_isProgressInFlight) {
                lastShown = now;
                show();
            }
        }
    } catch (const std::exception&) {
        // The steps so far are kept, and the debugger then stops at the same failure.
        trainer.salvage();
        finish();
        throw;
    }
    finish();
}

void TrainingRun::conclude(const Project& next, bool isBad)
{
    if (m_projectNumber != m_editor.stamp().project)
        return;
    m_isRunning = false;
    m_editor.workspace().attempt([&] { m_editor.apply(adoptTraining(m_base, next), Editor::Selecting::Nothing); });
    m_isAtBadStep = m_awaitsDiagnosis = isBad;
    if (isBad)
        m_editor.workspace().analyses().diagnose();
}

void TrainingRun::goToFault()
{
    const std::optional<Diagnosis>& diagnosis = m_editor.workspace().analyses().diagnosis();
    if (diagnosis && std::exchange(m_awaitsDiagnosis, false) && !diagnosis->findings.empty())
        m_editor.workspace().debugger().goTo(diagnosis->findings.front());
}

void TrainingRun::followEditor()
{
    const Project& project = m_editor.project();
    const bool isOther = m_projectNumber != m_editor.stamp().project;
    if (m_isRunning && (isOther || !runAlike(project, m_base)))
        pause();
    if (isOther)
        m_shown = {};
    m_isAtBadStep = m_awaitsDiagnosis = false;
    emit changed();
}

} // namespace backstep::ui
