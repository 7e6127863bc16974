// How a session moves.

#include "core/base/Notices.h"
#include "core/debug/session/BreakpointObserver.h"
#include "core/debug/session/SessionInternals.h"
#include "core/debug/session/Stepping.h"

namespace backstep {
namespace {

std::optional<Stop> stopOf(const std::optional<BreakpointObserver::Hit>& hit)
{
    if (!hit)
        return std::nullopt;
    return Stop{StopReason::Breakpoint, hit->number, std::nullopt, hit->complaint};
}

/// For a motion that may have been kept from its goal by the run's failure.
std::optional<Stop> stopOfFailure(Debuggee& debuggee)
{
    const std::optional<Run::Failure>& failure = debuggee.run().failure();
    if (!failure || debuggee.position() != failure->position)
        return std::nullopt;
    return Stop{failure->isRunaway ? StopReason::Runaway : StopReason::Failed, 0,
                failure->node ? std::optional(failure->node->id()) : std::nullopt, failure->message};
}

std::optional<Stop> moveOnward(Session& session, const Stepping& stepping, Motion motion)
{
    Debuggee& debuggee = *session.internals().debuggee;
    std::optional<Position> target;
    if (motion == Motion::Finish)
        target = stepping.outside(debuggee.machine(), Direction::Onward);
    else if (motion == Motion::Trip)
        target = stepping.otherTrip(debuggee.machine(), Direction::Onward);
    else if (motion == Motion::Continue)
        target = Position::end();

    StepObserver step(stepping, debuggee.machine(), motion == Motion::Step);
    BreakpointObserver breakpoints(session, debuggee, target ? nullptr : &step);
    const bool hasArrived = debuggee.runOn(target.value_or(Position::end()), &breakpoints);
    if (const auto& hit = breakpoints.lastHit(); hit && hit->position == debuggee.position())
        return stopOf(hit);
    return hasArrived ? std::nullopt : stopOfFailure(debuggee);
}

/// Goes to the last breakpoint between `target` and `origin`, else to `target`. It looks through
/// the stretches between checkpoints, latest first.
std::optional<Stop> goBackTo(Session& session, const Position& origin, const Position& target)
{
    Debuggee& debuggee = *session.internals().debuggee;
    BreakpointObserver breakpoints(session, debuggee);
    breakpoints.scanUntil(origin);
    for (Position end = origin; breakpoints.hasBreakpoints() && end > target && !breakpoints.lastHit();) {
        debuggee.rewindBefore(end);
        debuggee.runOn(target);
        const Position begin = debuggee.position();
        debuggee.runOn(end, &breakpoints);
        if (begin >= end)
            break;
        end = begin;
    }
    const auto& hit = breakpoints.lastHit();
    debuggee.seek(hit ? hit->position : target);
    return stopOf(hit);
}

std::optional<Stop> moveInReverse(Session& session, const Stepping& stepping, Motion motion)
{
    Debuggee& debuggee = *session.internals().debuggee;
    const Position origin = debuggee.position();
    std::optional<Position> target;
    if (motion == Motion::Finish)
        target = stepping.outside(debuggee.machine(), Direction::Reverse);
    else if (motion == Motion::Trip)
        target = stepping.otherTrip(debuggee.machine(), Direction::Reverse);
    else if (motion == Motion::Continue)
        target = Position();

    while (!target) {
        if (debuggee.position() != Position())
            debuggee.seek(stepping.earlier(debuggee.machine(), motion == Motion::Step));
        if (stepping.endsStep(debuggee.machine()))
            target = debuggee.position();
    }
    return goBackTo(session, origin, *target);
}

/// Stops on the first arrival in a given trip of a loop.
class OrdinalFinder : public Observer {
public:
    OrdinalFinder(int body, std::int64_t ordinal) : m_body(body), m_ordinal(ordinal) {}

    void adjust(const Machine& /*machine*/, Machine::Pace& /*pace*/) override {}
    bool arrived(const Machine& machine) override
    {
        return machine.blockIndexAt(machine.depth()) != m_body || ordinalOf(machine) < m_ordinal;
    }

private:
    int m_body;
    std::int64_t m_ordinal;
};

} // namespace

void Session::Internals::noteCautions(const std::function<void()>& work)
{
    const auto listen = [this](const std::string& notice) {
        if (std::ranges::count(cautions, notice) == 0)
            cautions.push_back(notice);
        sendNotice(notice);
    };
    withNotices(listen, work);
}

Stop Session::Internals::perform(const std::function<std::optional<Stop>()>& motion)
{
    try {
        Stop plain{StopReason::Arrived};
        std::optional<Stop> special;
        noteCautions([&] { special = motion(); });
        plain.message = cautions.empty() ? "" : cautions.front();
        if (debuggee->position() == Position::end())
            plain.reason = StopReason::End;
        else if (debuggee->position() == Position())
            plain.reason = StopReason::Start;
        lastStop = special.value_or(plain);
    } catch (const Interrupted&) {
        lastStop = {StopReason::Interrupted};
    } catch (const Error& error) {
        lastStop = {StopReason::Failed, 0, std::nullopt, error.what()};
    }
    return lastStop;
}

const Position& Session::position() const
{
    return m_internals->debuggee->position();
}

Place Session::place() const
{
    return placeOf(graph(), position());
}

const Stop& Session::lastStop() const
{
    return m_internals->lastStop;
}

Stop Session::move(Motion motion, Direction direction)
{
    const Stepping stepping(m_internals->engine->program(), m_internals->skipped);
    return m_internals->perform([&] {
        return direction == Direction::Onward ? moveOnward(*this, stepping, motion)
                                              : moveInReverse(*this, stepping, motion);
    });
}

Stop Session::seek(const Position& target)
{
    // A copy, as the caller may hand in the very position that is about to change.
    return m_internals->perform([this, goal = target]() -> std::optional<Stop> {
        Debuggee& debuggee = *m_internals->debuggee;
        return debuggee.seek(goal) ? std::nullopt : stopOfFailure(debuggee);
    });
}

void Session::setSkippedNodes(std::set<NodeId> nodes)
{
    m_internals->skipped = std::move(nodes);
}

Dims Session::tripsOfOrdinal(NodeId loop, std::int64_t ordinal)
{
    const Program& program = m_internals->engine->program();
    for (int control = 0; control < program.controlCount(); ++control) {
        const Program::NodeInfo& node = program.control(control);
        if (node.node->id() != loop || node.kind != Program::NodeKind::While)
            continue;
        const Program::BlockInfo& body = program.block(node.blocks.back());
        if (body.loopDepth == 1)
            return {ordinal};
        Run& run = m_internals->debuggee->run();
        Machine machine = run.lastCheckpoint([&](const Machine& earlier) {
            return body.localPass(earlier.pass()) == Pass::Forward &&
                   earlier.execution(node).firstOrdinal + earlier.execution(node).trips <= ordinal;
        });
        OrdinalFinder finder(node.blocks.back(), ordinal);
        const Position end =
            body.isInBackward ? Position::end() : Position{Pass::Forward, {{0, 0, program.block(0).size()}}};
        run.drive(machine, std::min(end, m_internals->debuggee->recorder().frontier()), &finder);
        if (!finder.arrived(machine))
            return machine.trips();
    }
    fail("the run has not reached that trip");
}

} // namespace backstep
