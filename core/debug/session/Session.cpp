// A session's set-up, values and what-ifs. Motions.cpp moves it, and Snapshot.cpp describes it.

#include "core/debug/session/SessionInternals.h"

#include <utility>

namespace backstep {
namespace {

Slot slotOf(const Session& session, ValueId id)
{
    const Value* value = session.graph().value(id);
    if (!value || !value->node() || !value->node()->block())
        fail("the graph has no such value");
    return session.internals().engine->program().slotOf(*value);
}

void requireInScope(const Debuggee& debuggee, Slot slot)
{
    const Value& value = *debuggee.program().slot(slot).value;
    if (!debuggee.isInScope(slot))
        fail("{} exists only inside {}", value.name(), value.node()->block()->owner()->name());
}

void requireAvailable(const Debuggee& debuggee, Slot slot)
{
    requireInScope(debuggee, slot);
    if (!debuggee.isAvailable(slot))
        fail("{} is not computed yet", debuggee.program().slot(slot).value->name());
}

/// The gap at which a what-if made here takes effect. It is in the pass that computes the value.
Position whatIfPosition(const Debuggee& debuggee, Slot slot)
{
    const Machine& machine = debuggee.machine();
    const Program::SlotInfo& info = debuggee.program().slot(slot);
    const Program::BlockInfo& home = debuggee.program().block(info.block);
    Position definition = debuggee.gap(slot, info.definedAt, Pass::Forward);
    if (machine.blockIndexAt(home.depth) != info.block)
        return definition;
    Position position{definition.pass, machine.position().levels};
    // The backward pass could not undo it in a block that it does not go through, so take the gap before that block.
    for (int depth = home.depth + 1; depth <= machine.depth() && home.isReversible; ++depth) {
        if (machine.blockAt(depth).isReversible)
            continue;
        const std::int64_t trip = position.levels[depth].trip;
        position.levels.resize(depth);
        const int body = debuggee.program().ownerOf(machine.blockAt(depth)).blocks.back();
        if (trip > 0)
            position.levels.push_back({trip - 1, 1, debuggee.program().block(body).size()});
        break;
    }
    return std::max(position, definition);
}

void runAgain(Session& session)
{
    const Position origin = session.position();
    session.restart();
    session.seek(origin);
}

} // namespace

Session::Internals::Internals(std::shared_ptr<const Graph> model, NamedTensors inputs,
                              std::shared_ptr<Device> chosenDevice, RunOptions runOptions)
    : graph(std::move(model)), device(std::move(chosenDevice)), options(std::move(runOptions))
{
    setup.inputs = std::move(inputs);
    setup.poll = [this] { poll(); };
    restart();
}

void Session::Internals::restart()
{
    std::set<ValueId> variables = m_variables;
    for (const WhatIf& whatIf : whatIfs) {
        if (graph->value(whatIf.value)->literal())
            variables.insert(whatIf.value);
    }
    std::unique_ptr<Engine> newEngine;
    // A node sends its notice when a plan is made, so a run that is to hear it again needs new plans.
    if (!engine || variables != m_variables || !cautions.empty())
        newEngine = std::make_unique<Engine>(std::make_shared<Program>(graph, options, variables), device, options,
                                             Engine::Mode::Debug, Precision::Exact);
    Engine& used = newEngine ? *newEngine : *engine;
    // The inputs are put on the device once, so that the old run and the new one share them.
    for (NamedTensor& input : setup.inputs)
        input.tensor = used.place(input.tensor);
    Setup next = setup;
    next.edits.clear();
    for (const WhatIf& whatIf : whatIfs)
        next.edits.push_back(
            {whatIf.position, used.program().slotOf(*graph->value(whatIf.value)), used.place(whatIf.tensor)});
    // The old run stays until here, in case the device fails.
    debuggee = std::make_unique<Debuggee>(used, next);
    setup.edits = std::move(next.edits);
    m_variables = std::move(variables);
    if (newEngine)
        engine = std::move(newEngine);
    lastStop = {};
    cautions.clear();
}

void Session::Internals::poll()
{
    if (!progressHandler || std::chrono::steady_clock::now() < m_nextPoll)
        return;
    // A fault is reported once, and must reach the run, not the handler or whoever looks after an interruption.
    device->checkFaults();
    m_nextPoll = std::chrono::steady_clock::time_point::max(); // The handler's own work does not call it.
    const auto rearm = [this] { m_nextPoll = std::chrono::steady_clock::now() + std::chrono::milliseconds(20); };
    bool goesOn = false;
    try {
        goesOn = progressHandler();
    } catch (...) {
        rearm();
        throw;
    }
    rearm();
    if (!goesOn)
        throw Interrupted();
}

void excursion(Session& session, const std::function<void(Debuggee&)>& work)
{
    Session::Internals& internals = session.internals();
    const auto goBack = [&internals, origin = session.position()] {
        const auto handler = std::exchange(internals.progressHandler, {});
        internals.debuggee->seek(origin);
        internals.progressHandler = handler;
    };
    try {
        internals.noteCautions([&] { work(*internals.debuggee); });
    } catch (...) {
        goBack();
        throw;
    }
    goBack();
}

Session::Session(std::shared_ptr<const Graph> graph, NamedTensors inputs, std::shared_ptr<Device> device,
                 RunOptions options)
    : m_internals(
          std::make_unique<Internals>(std::move(graph), std::move(inputs), std::move(device), std::move(options)))
{
}

Session::~Session() = default;

const Graph& Session::graph() const
{
    return *m_internals->graph;
}

Device& Session::device() const
{
    return *m_internals->device;
}

const RunOptions& Session::options() const
{
    return m_internals->options;
}

void Session::setMadeUpInputs(std::vector<std::string> names)
{
    m_internals->madeUpInputs = std::move(names);
}

void Session::setProgressHandler(std::function<bool()> handler)
{
    m_internals->progressHandler = std::move(handler);
}

Datum Session::value(ValueId id)
{
    const Slot slot = slotOf(*this, id);
    if (!m_internals->engine->program().isLiteral(slot))
        requireAvailable(*m_internals->debuggee, slot);
    return m_internals->engine->download(m_internals->debuggee->value(slot));
}

Datum Session::gradient(ValueId id)
{
    const Slot slot = slotOf(*this, id);
    requireInScope(*m_internals->debuggee, slot);
    return m_internals->engine->download(m_internals->debuggee->gradient(slot));
}

int Session::addBreakpoint(Breakpoint breakpoint)
{
    m_internals->breakpoints.emplace(++m_internals->breakpointsMade, std::move(breakpoint));
    return m_internals->breakpointsMade;
}

void Session::removeBreakpoint(int number)
{
    if (m_internals->breakpoints.erase(number) == 0)
        fail("there is no breakpoint {}", number);
}

void Session::enableBreakpoint(int number, bool enabled)
{
    if (!m_internals->breakpoints.contains(number))
        fail("there is no breakpoint {}", number);
    m_internals->breakpoints.at(number).enabled = enabled;
}

const std::map<int, Breakpoint>& Session::breakpoints() const
{
    return m_internals->breakpoints;
}

void Session::watch(ValueId id)
{
    slotOf(*this, id);
    if (m_internals->setup.watches.insert(id).second)
        m_internals->debuggee->recordAgain(m_internals->setup);
}

void Session::unwatch(ValueId id)
{
    if (m_internals->setup.watches.erase(id) > 0)
        m_internals->debuggee->recorder().unwatch(id);
}

const std::set<ValueId>& Session::watches() const
{
    return m_internals->setup.watches;
}

void Session::watchEverything()
{
    m_internals->setup.watchesEverything = true;
    m_internals->debuggee->recordAgain(m_internals->setup);
}

void Session::setSampleHandler(std::function<void(ValueId, Pass, const Series::Sample&)> handler)
{
    m_internals->setup.sampleHandler = std::move(handler);
    m_internals->debuggee->recordAgain(m_internals->setup);
}

void Session::set(ValueId id, const Tensor& tensor)
{
    const Debuggee& debuggee = *m_internals->debuggee;
    const Slot slot = slotOf(*this, id);
    requireAvailable(debuggee, slot);
    const auto* old = std::get_if<Tensor>(&debuggee.machine().value(slot));
    if (!old)
        fail("{} is a list, and only a tensor can be set", graph().value(id)->name());
    const WhatIf whatIf{whatIfPosition(debuggee, slot), id,
                        tensor.converted(old->dtype()).broadcastTo(old->sizes()).contiguous()};

    std::vector<WhatIf>& all = m_internals->whatIfs;
    std::erase_if(all, [&](const WhatIf& other) { return other.value == id && other.position == whatIf.position; });
    all.insert(std::ranges::upper_bound(all, whatIf.position, {}, &WhatIf::position), whatIf);
    runAgain(*this);
}

std::vector<WhatIf> Session::whatIfs() const
{
    return m_internals->whatIfs;
}

void Session::removeWhatIf(int index)
{
    std::vector<WhatIf>& all = m_internals->whatIfs;
    if (index < 0 || index >= countOf(all))
        fail("there is no such what-if");
    all.erase(all.begin() + index);
    runAgain(*this);
}

void Session::restart()
{
    m_internals->restart();
}

} // namespace backstep
