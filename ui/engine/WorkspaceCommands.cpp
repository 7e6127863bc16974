// What the Workspace asks of the session.
#include "ui/engine/Workspace.h"

#include "core/runtime/Executable.h"
#include "core/runtime/PollScope.h"
#include "ui/engine/Landings.h"

#include <QScopeGuard>

namespace backstep::ui {
namespace {

/// A key that is held down must not pile up steps that go on after it is let go.
constexpr int mostWaitingSteps = 16;

} // namespace

void Workspace::move(Motion motion, Direction direction)
{
    if (m_engine.waitingCount(Kind::Move) >= mostWaitingSteps)
        return;
    // The inspector goes back to following the position, unless a value was picked to be kept in sight.
    if (motion != Motion::Trip && m_selection.node)
        select({});
    const bool isContinue = motion == Motion::Continue;
    submitChange(isContinue ? Kind::Continue : Kind::Move, tr("Running"), [this, motion, direction, isContinue] {
        if (m_owner.session().move(motion, direction).reason == StopReason::Interrupted && isContinue)
            m_engine.resumeLater();
    });
}

void Workspace::submitSeek(std::function<Position(Session&)> target)
{
    m_engine.cancel({Kind::Move, Kind::Continue, Kind::Command});
    submitChange(Kind::Move, tr("Seeking"), [this, findTarget = std::move(target)] {
        Session& session = m_owner.session();
        session.seek(findTarget(session));
    });
}

void Workspace::seek(const Position& position)
{
    submitSeek([position](Session&) { return position; });
}

void Workspace::seekTrip(NodeId loop, std::int64_t ordinal, Pass pass)
{
    submitSeek([loop, ordinal, pass, hidden = m_skippedNodes](Session& session) {
        const Graph& model = session.graph();
        return afterShownNode(model, endOfTrip(*model.node(loop), session.tripsOfOrdinal(loop, ordinal), pass), hidden);
    });
}

void Workspace::runTo(NodeId node)
{
    m_engine.cancel({Kind::Move, Kind::Continue});
    submitChange(Kind::Move, tr("Running"), [this, node] {
        Session& session = m_owner.session();
        const int number = session.addBreakpoint({.node = node});
        const auto removal = qScopeGuard([&] { session.removeBreakpoint(number); });
        session.move(Motion::Continue);
    });
}

void Workspace::restart()
{
    m_engine.cancel({Kind::Move, Kind::Continue, Kind::Command, Kind::Analysis});
    submitChange(Kind::Move, tr("Restarting"), [this] { m_owner.session().restart(); });
}

void Workspace::rerun()
{
    if (m_formerRun)
        seek(samePlaceIn(*graph(), *m_formerRun->graph, m_formerRun->snapshot->position));
}

void Workspace::pause()
{
    m_engine.cancel({Kind::Open, Kind::Move, Kind::Continue, Kind::Command, Kind::Analysis});
    m_engine.interrupt(Kind::Prepare);
    m_engine.interrupt(Kind::Edit);
    // A Continue that was waiting for its turn has left the state marked as under way.
    submitChange(Kind::Edit, {}, [] {});
}

void Workspace::setSkippedNodes(const std::set<NodeId>& nodes)
{
    m_skippedNodes = nodes;
    m_engine.submit(Kind::Edit, {}, [this, nodes] { m_owner.setSkippedNodes(nodes); });
    emit skippedNodesChanged();
}

void Workspace::edit(std::function<void(Session&)> change)
{
    submitChange(Kind::Edit, tr("Updating"), [this, apply = std::move(change)] { apply(m_owner.session()); });
}

void Workspace::toggleBreakpoint(NodeId node)
{
    edit([node](Session& session) {
        std::vector<int> numbers;
        for (const auto& [number, breakpoint] : session.breakpoints()) {
            if (breakpoint.node == node)
                numbers.push_back(number);
        }
        for (const int number : numbers)
            session.removeBreakpoint(number);
        if (numbers.empty())
            session.addBreakpoint({.node = node});
    });
}

void Workspace::toggleWatch(ValueId value)
{
    edit([value](Session& session) {
        if (session.watches().contains(value))
            session.unwatch(value);
        else
            session.watch(value);
    });
}

void Workspace::execute(const QString& line)
{
    m_engine.cancel({Kind::Continue});
    emit commandStarted(line);
    submit(Kind::Command, tr("Running"), [this, line] {
        Interpreter& interpreter = m_owner.interpreter();
        interpreter.setScreenshotHandler([this](const std::filesystem::path& path) {
            m_engine.post([this, path] { emit screenshotRequested(QString::fromStdString(path.string())); });
        });
        Reply reply;
        showing([&] { reply = interpreter.execute(line.toStdString()); });
        if (reply.diagnosis)
            deliver([this, found = reply.diagnosis] { setDiagnosis(found); });
        m_engine.post([this, reply] {
            emit commandFinished(reply);
            if (reply.quit)
                emit quitRequested();
        });
    });
}

void Workspace::diagnose()
{
    m_engine.cancel({Kind::Move, Kind::Continue, Kind::Analysis});
    submitChange(Kind::Analysis, tr("Diagnosing"),
                 [this] { deliver([this, found = backstep::diagnose(m_owner.session())] { setDiagnosis(found); }); });
}

void Workspace::goTo(const Finding& finding)
{
    seek(finding.position);
    select({finding.node, finding.node ? std::nullopt : finding.value});
}

void Workspace::checkGradients()
{
    pause();
    runBeside(tr("Checking the gradient"), [this](const RunRecipe& run) {
        const NamedTensors gradients =
            Executable(run.graph, run.device, run.options).differentiate(run.inputs).gradients;
        return [this, report = GradientReport{
                          backstep::checkGradients(*run.graph, run.inputs, gradients, run.host, run.options)}] {
            m_gradientReport = report;
            emit gradientReportChanged();
        };
    });
}

void Workspace::profile()
{
    pause();
    submit(Kind::Analysis, tr("Profiling"), [this] {
        deliver([this, measured = m_owner.session().profile()] {
            m_profiles = measured;
            emit profileChanged();
        });
    });
}

void Workspace::read(Kind kind, std::function<Delivery(Session&)> look)
{
    m_engine.cancel({kind});
    submit(kind, tr("Reading"), [this, lookAt = std::move(look)] { deliver(lookAt(m_owner.session())); });
}

void Workspace::runBeside(const QString& activity, std::function<Delivery(const RunRecipe&)> work)
{
    submit(Kind::Analysis, activity, [this, doWork = std::move(work)] {
        const PollScope stoppable([this] {
            if (m_engine.isInterrupted())
                throw Interrupted();
        });
        deliver(doWork(m_owner.recipe()));
    });
}

void Workspace::save(std::function<void()> write)
{
    m_engine.submit(Kind::Edit, tr("Saving"), std::move(write));
}

} // namespace backstep::ui
