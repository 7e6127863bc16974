#include "core/runtime/history/Run.h"

#include "core/base/DeviceLost.h"
#include "core/base/OutOfMemory.h"
#include "core/runtime/PollScope.h"
#include "core/runtime/machine/Explanation.h"

#include <ranges>
#include <utility>

namespace backstep {
namespace {

/// The work between checkpoints: about two thousand small kernels.
constexpr std::int64_t leastSpacing = std::int64_t{1} << 22;
/// In a loop that a session enters for the first time, the spacing doubles from this. A seek to before the first
/// checkpoint that holds a tensor's chunks has to copy them all again.
constexpr std::int64_t firstSpacing = leastSpacing / 256;
/// Work that takes a small part of the time allowed for a seek.
constexpr std::int64_t unnoticedSpacing = std::int64_t{1} << 25;

/// The work after which another checkpoint of the same cost is worth taking. Its size must be small beside that work,
/// and much smaller as long as seeks stay quick.
std::int64_t spacingEarned(Checkpoints::Cost cost)
{
    const std::int64_t needed = 8 * cost.whole + 2 * cost.rest;
    const std::int64_t thrifty = 128 * cost.whole + 8 * cost.rest;
    return std::max({leastSpacing, needed, std::min(thrifty, unnoticedSpacing)});
}

/// How many levels of two positions are the same pass through the same block.
int sharedDepth(const Position& left, const Position& right)
{
    int depth = 0;
    const int levels = std::min(countOf(left.levels), countOf(right.levels));
    while (depth < levels && left.levels[depth].trip == right.levels[depth].trip &&
           left.levels[depth].block == right.levels[depth].block) {
        ++depth;
        if (left.levels[depth - 1].index != right.levels[depth - 1].index)
            break;
    }
    return depth;
}

/// The depth of the loop in which `target` is on another trip, and by how many; or zeros.
std::pair<int, std::int64_t> tripsTo(const Position& from, const Position& target)
{
    const int depth = sharedDepth(from, target);
    if (from.pass != target.pass || depth >= std::min(countOf(from.levels), countOf(target.levels)) ||
        from.levels[depth - 1] != target.levels[depth - 1])
        return {0, 0};
    return {depth, std::abs(target.levels[depth].trip - from.levels[depth].trip)};
}

void stopAtGap(const Machine& machine, const Position& stop, Machine::Pace& pace)
{
    if (sharedDepth(machine.position(), stop) <= machine.depth())
        return;
    const int gap = stop.levels[machine.depth()].index;
    if (machine.localPass() == Pass::Forward) {
        if (gap > machine.index())
            pace.limit = std::min(pace.limit, gap);
    } else if (gap < machine.index()) {
        pace.limit = std::max(pace.limit, gap);
        pace.entersAll = pace.entersAll || (gap + 1 == machine.index() && countOf(stop.levels) > machine.depth() + 1);
    }
}

Machine::Pace fullPace(const Machine& machine)
{
    return {machine.localPass() == Pass::Forward ? machine.block().size() : 0};
}

Run::Failure failureAt(const Machine& machine, const Error& error)
{
    const Program& program = machine.engine().program();
    const Program::NodeInfo* node = machine.nextNode();
    if (!node && machine.depth() > 0)
        node = &program.ownerOf(machine.block());
    const bool isRunaway = dynamic_cast<const Runaway*>(&error) != nullptr;
    if (!node || isRunaway)
        return {machine.position(), node ? node->node : nullptr, error.what(), isRunaway};
    const std::string where = placeOf(program.graph(), machine.position()).describeTrips();
    const auto* fault = dynamic_cast<const Fault*>(&error);
    return {.position = machine.position(),
            .node = node->node,
            .message = fmt::format("{}: {}: {}", where, describeNode(*node->node), error.what()),
            .fault = fault ? std::optional(*fault) : std::nullopt};
}

} // namespace

void stopAt(const Machine& machine, const Position& stop, Machine::Pace& pace)
{
    if (stop.pass == machine.pass())
        stopAtGap(machine, stop, pace);
}

void stopAfterOneNode(const Machine& machine, Machine::Pace& pace)
{
    pace.limit = machine.index() + (machine.localPass() == Pass::Forward ? 1 : -1);
}

struct Run::Spacing {
    int depth = 0;
    std::int64_t distance = 0;
};

Run::Run(Engine& engine, std::vector<Datum> inputs, std::vector<Edit> edits)
    : m_engine(engine),
      m_edits(std::move(edits)),
      m_start(engine, std::move(inputs)),
      m_history(engine.differentiates() ? engine.memoryBudget() : 0, engine.isDebugging()),
      m_checkpointSpacing(leastSpacing)
{
    applyEdits(m_start);
}

void Run::forgetHistory()
{
    m_history = History(m_history.budget(), m_engine.isDebugging());
}

void Run::approach(Machine& machine, const Position& target) const
{
    const Checkpoint* nearest = checkpointBy(target);
    if (machine.position() > target || (nearest && machine.position() < nearest->outline().position()))
        restore(machine, nearest);
}

Machine Run::lastCheckpoint(const std::function<bool(const Machine&)>& isEarly) const
{
    const Checkpoint* checkpoint = m_history.lastCheckpoint(isEarly);
    return checkpoint ? checkpoint->restored() : m_start;
}

const Checkpoint* Run::checkpointBy(const Position& position) const
{
    return m_history.lastCheckpoint([&](const Machine& machine) { return machine.position() <= position; });
}

void Run::restore(Machine& machine, const Checkpoint* checkpoint) const
{
    if (checkpoint)
        checkpoint->restore(machine, m_start);
    else
        machine = m_start;
}

bool Run::seek(Machine& machine, const Position& target)
{
    approach(machine, target);
    return drive(machine, target);
}

bool Run::drive(Machine& machine, const Position& target, Observer* observer)
{
    const Position end = m_failure ? std::min(target, m_failure->position) : target;
    const Position origin = machine.position();
    // A replay then reaches the next checkpoint before another is due.
    if (const Checkpoint* last = checkpointBy(origin); (last ? last->outline() : m_start).position() == origin)
        m_workSinceCheckpoint = 0;
    Spacing spacing;
    bool goesOn = true;
    try {
        while (goesOn && machine.position() < end) {
            Machine::Pace pace = fullPace(machine);
            stopAt(machine, end, pace);
            if (observer)
                observer->adjust(machine, pace);
            step(machine, pace);
            goesOn = !observer || observer->arrived(machine);
            const auto [depth, trips] = m_engine.isDebugging() ? tripsTo(machine.position(), end) : std::pair(0, 0L);
            offerCheckpoint(machine, spacing, depth, trips);
            if (m_poll)
                m_poll();
        }
        m_engine.device().checkFaults();
    } catch (const Interrupted&) {
        throw;
    } catch (const Error& error) {
        try {
            locateFailure(machine, error);
        } catch (const Interrupted&) {
            throw;
        } catch (const Error&) {
            // The step that failed has left the machine half way.
            restore(machine, checkpointBy(origin));
            if (observer)
                approach(machine, std::min(observer->retract(), machine.position()));
            throw;
        }
        if (!observer)
            return false;
        // The observer has not seen, or must see again, the last steps before the failure.
        approach(machine, std::min(observer->retract(), machine.position()));
        drive(machine, target, observer);
        return false;
    }
    return goesOn && machine.position() >= target;
}

void Run::step(Machine& machine, Machine::Pace pace)
{
    for (const Edit& edit : m_edits) {
        stopAtGap(machine, edit.position, pace);
        pace.entersAll = true;
    }
    if (const Program::NodeInfo* next = machine.nextNode(); next && machine.depth() == 0 && m_engine.differentiates()) {
        for (const Slot slot : next->captures)
            m_history.exempt(machine.value(slot));
    }
    if (machine.localPass() == Pass::Backward)
        revertEdits(machine);
    try {
        machine.advance(pace, *this);
    } catch (const std::bad_alloc&) {
        throw OutOfMemory("out of memory");
    }
    applyEdits(machine);
}

void Run::applyEdits(Machine& machine)
{
    for (Edit& edit : m_edits) {
        if (edit.position != machine.position())
            continue;
        const auto* old = std::get_if<Tensor>(&machine.value(edit.slot));
        if (!old || old->dtype() != edit.tensor.dtype() || old->sizes() != edit.tensor.sizes())
            fail("the what-if for {} no longer has its shape", m_engine.program().slot(edit.slot).value->name());
        edit.replaced = machine.replace(edit.slot, edit.tensor);
    }
}

/// On leaving a gap backwards, so that the nodes before it see what they saw going forwards.
void Run::revertEdits(Machine& machine)
{
    for (const Edit& edit : m_edits | std::views::reverse) {
        if (edit.position.levels == machine.position().levels)
            machine.replace(edit.slot, edit.replaced);
    }
}

void Run::record(std::int64_t number, Activation activation)
{
    m_history.record(number, std::move(activation));
}

const Activation& Run::recall(std::int64_t number)
{
    if (const Activation* held = m_history.activation(number))
        return *held;
    const auto isEarly = [&](const Machine& machine) { return machine.tapeLength() <= number; };
    if (!m_engine.isDebugging())
        m_history.checkpoints(Pass::Forward).dropLate(std::not_fn(isEarly));
    Machine machine = lastCheckpoint(isEarly);
    Spacing spacing;
    while (true) {
        step(machine, fullPace(machine));
        if (!isEarly(machine))
            return *m_history.activation(number);
        const std::int64_t distance = number - machine.tapeLength();
        offerCheckpoint(machine, spacing, 2 * distance >= m_history.tapeCapacity() ? 1 : 0, distance);
        if (m_poll)
            m_poll();
    }
}

/// Takes one after enough work, and, unless `depth` is 0, each time the distance to the goal has halved,
/// since the next goal is usually just before this one.
void Run::offerCheckpoint(const Machine& machine, Spacing& spacing, int depth, std::int64_t distance)
{
    const bool isHalfway = depth > 0 && depth == spacing.depth && distance > 0 && distance <= spacing.distance / 2;
    if (isHalfway || depth != spacing.depth)
        spacing = {depth, distance};
    // What checkpoints cost before a loop says nothing of those inside it.
    const std::pair frame(machine.pass(), machine.position().levels.front().index);
    if (machine.block().loopDepth > 0 && std::exchange(m_lastFrame, frame) != frame) {
        m_lastCost = {};
        m_checkpointSpacing = m_engine.isDebugging() && machine.position() > m_verified ? firstSpacing : leastSpacing;
    }
    m_workSinceCheckpoint += machine.lastWork();
    if (!isHalfway && m_workSinceCheckpoint < m_checkpointSpacing)
        return;
    m_workSinceCheckpoint = 0;
    m_engine.device().checkFaults();
    m_verified = std::max(m_verified, machine.position());
    // A run that only goes on needs none while its tape fits. If that ends, the first stretch is run once more.
    const bool isOfUse = m_engine.isDebugging() || (m_history.tapeHasOverflowed() && machine.pass() == Pass::Forward);
    if (isOfUse) {
        const Checkpoints::Cost cost = m_history.addCheckpoint(machine);
        // What only one checkpoint brings in, such as a joined list's gradient, is no cost of those after it.
        const Checkpoints::Cost last = std::exchange(m_lastCost, cost);
        const std::int64_t earned = spacingEarned({std::min(cost.whole, last.whole), std::min(cost.rest, last.rest)});
        const bool isStarting = m_checkpointSpacing < leastSpacing && earned == leastSpacing;
        // One that is cheap, for lying next to another, does not bring the next one much closer.
        m_checkpointSpacing =
            isStarting ? 2 * m_checkpointSpacing : std::max(earned, m_checkpointSpacing - m_checkpointSpacing / 8);
    }
}

void Run::replayTo(Machine& machine, const Position& position)
{
    restore(machine, checkpointBy(position));
    while (machine.position() < position) {
        Machine::Pace pace = fullPace(machine);
        stopAt(machine, position, pace);
        step(machine, pace);
    }
}

/// A plan covers many nodes, and a device reports a bad index late. So go back, and on again one node at a time.
void Run::locateFailure(Machine& machine, const Error& error)
{
    // No node is to blame for that, and nothing can be replayed.
    if (const auto* loss = dynamic_cast<const DeviceLost*>(&error))
        throw DeviceLost(*loss);
    Failure failure = failureAt(machine, error);
    const Position noticed = machine.position();
    try {
        m_engine.device().checkFaults();
        if (failure.isRunaway) {
            m_failure = std::move(failure);
            return;
        }
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): an earlier fault, which the replay finds.
    }

    Position last = noticed;
    last.levels.back().index = fullPace(machine).limit;
    replayTo(machine, std::min(m_verified, noticed));
    Position before;
    try {
        while (machine.position() <= last && machine.position() != Position::end()) {
            Machine::Pace pace;
            stopAfterOneNode(machine, pace);
            before = machine.position();
            step(machine, pace);
            m_engine.device().checkFaults();
        }
    } catch (const Interrupted&) {
        throw;
    } catch (const Error& located) {
        replayTo(machine, before);
        const auto* fault = dynamic_cast<const Fault*>(&located);
        m_failure = fault ? failureAt(machine, explainFault(machine, *fault)) : failureAt(machine, located);
        return;
    }
    // It did not happen again, as with a lack of memory, so the run may be tried on.
    throw Error(failure.message);
}

Machine runThrough(Engine& engine, const NamedTensors& inputs)
{
    Run run(engine, engine.bindInputs(inputs));
    run.setPoll(PollScope::current());
    Machine machine = run.start();
    run.drive(machine,
              engine.differentiates() ? Position::end() : Position{Pass::Forward, {{0, 0, machine.block().size()}}});
    if (const auto& failure = run.failure())
        throw Error(failure->message);
    return machine;
}

} // namespace backstep
