#include "ui/engine/Debugger.h"

#include "core/debug/session/PositionMapping.h"
#include "ui/engine/Workspace.h"

#include <QScopeGuard>

namespace backstep::ui {
namespace {

/// A key that is held down must not pile up steps that go on after it is let go.
constexpr int mostWaitingSteps = 16;

} // namespace

void Debugger::move(Motion motion, Direction direction)
{
    if (m_worker.engine().waitingCount(Kind::Move) >= mostWaitingSteps)
        return;
    // The inspector goes back to following the position, unless a value was picked to be kept in sight.
    if (motion != Motion::Trip && m_workspace.selection().node)
        m_workspace.select({});
    const bool isContinue = motion == Motion::Continue;
    m_worker.submitChange(
        isContinue ? Kind::Continue : Kind::Move, tr("Running"), [this, motion, direction, isContinue] {
            if (m_worker.owner().session().move(motion, direction).reason == StopReason::Interrupted && isContinue)
                m_worker.engine().resumeLater();
        });
}

void Debugger::submitSeek(std::function<Position(Session&)> target)
{
    m_worker.engine().cancel({Kind::Move, Kind::Continue, Kind::Command});
    m_worker.submitChange(Kind::Move, tr("Seeking"), [this, findTarget = std::move(target)] {
        Session& session = m_worker.owner().session();
        session.seek(findTarget(session));
    });
}

void Debugger::seek(const Position& position)
{
    submitSeek([position](Session&) { return position; });
}

void Debugger::seekTrip(NodeId loop, std::int64_t ordinal, Pass pass)
{
    submitSeek([loop, ordinal, pass, hidden = m_workspace.skippedNodes()](Session& session) {
        const Graph& model = session.graph();
        return rewindToVisibleNode(model, endOfTrip(*model.node(loop), session.tripsOfOrdinal(loop, ordinal), pass),
                                   hidden);
    });
}

void Debugger::runTo(NodeId node)
{
    m_worker.engine().cancel({Kind::Move, Kind::Continue});
    m_worker.submitChange(Kind::Move, tr("Running"), [this, node] {
        Session& session = m_worker.owner().session();
        const int number = session.addBreakpoint({.node = node});
        const auto removal = qScopeGuard([&] { session.removeBreakpoint(number); });
        session.move(Motion::Continue);
    });
}

void Debugger::goTo(const Finding& finding)
{
    seek(finding.position);
    m_workspace.select({finding.node, finding.node ? std::nullopt : finding.value});
}

void Debugger::restart()
{
    m_worker.engine().cancel({Kind::Move, Kind::Continue, Kind::Command, Kind::Analysis});
    m_worker.submitChange(Kind::Move, tr("Restarting"), [this] { m_worker.owner().session().restart(); });
}

void Debugger::rerun()
{
    if (const std::optional<FormerRun>& former = m_workspace.formerRun())
        seek(mapPosition(*m_workspace.graph(), *former->graph, former->snapshot->position));
}

void Debugger::edit(std::function<void(Session&)> change)
{
    m_worker.submitChange(Kind::Edit, tr("Updating"),
                          [this, apply = std::move(change)] { apply(m_worker.owner().session()); });
}

void Debugger::toggleBreakpoint(NodeId node)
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

void Debugger::toggleWatch(ValueId value)
{
    edit([value](Session& session) {
        if (session.watches().contains(value))
            session.unwatch(value);
        else
            session.watch(value);
    });
}

void Debugger::execute(const QString& line)
{
    m_worker.engine().cancel({Kind::Continue});
    emit commandStarted(line);
    m_worker.submit(Kind::Command, tr("Running"), [this, line] {
        Interpreter& interpreter = m_worker.owner().interpreter();
        interpreter.setScreenshotHandler([this](const std::filesystem::path& path) {
            m_worker.engine().post([this, path] { emit screenshotRequested(QString::fromStdString(path.string())); });
        });
        Reply reply;
        m_worker.publishingState([&] { reply = interpreter.execute(line.toStdString()); });
        if (reply.diagnosis)
            m_worker.deliver([this, found = reply.diagnosis] { m_workspace.analyses().setDiagnosis(found); });
        m_worker.engine().post([this, reply] {
            emit commandFinished(reply);
            if (reply.quit)
                emit quitRequested();
        });
    });
}

} // namespace backstep::ui
