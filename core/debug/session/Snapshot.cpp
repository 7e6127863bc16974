// How a session describes itself.

#include "core/debug/session/SessionInternals.h"

namespace backstep {
namespace {

std::optional<bool> predicateAt(Debuggee& debuggee, int depth)
{
    const Position::Level& level = debuggee.position().levels[depth];
    if (level.block == 1)
        return true;
    const Slot result = debuggee.machine().blockAt(depth).outputs.front();
    const auto* flag = std::get_if<Tensor>(&debuggee.machine().value(result));
    if (flag && flag->hasData() && flag->count() == 1)
        return debuggee.engine().device().download(*flag).item() != 0;
    return level.trip > 0 ? std::optional(true) : std::nullopt;
}

void describeControls(Debuggee& debuggee, Snapshot& snapshot)
{
    const Program& program = debuggee.program();
    const Machine& machine = debuggee.machine();
    for (int control = 0; control < program.controlCount(); ++control) {
        const Program::NodeInfo& node = program.control(control);
        const Execution& execution = machine.execution(node);
        if (execution.hasStarted && node.kind == Program::NodeKind::If)
            snapshot.branches[node.node->id()] = execution.branch;
        else if (execution.hasEnded && node.kind == Program::NodeKind::While)
            snapshot.loops[node.node->id()] = {.tripCount = execution.trips, .predicate = false};
    }
    for (int depth = 1; depth <= machine.depth(); ++depth) {
        const Program::NodeInfo& owner = program.ownerOf(machine.blockAt(depth));
        if (owner.kind == Program::NodeKind::While) {
            LoopStatus& status = snapshot.loops[owner.node->id()];
            status.trip = machine.position().levels[depth].trip;
            status.predicate = predicateAt(debuggee, depth);
        }
    }
}

ValueStatus statusOf(const Datum& datum, Device& device)
{
    ValueStatus status;
    if (const auto* tensor = std::get_if<Tensor>(&datum)) {
        status.type = Type::of(tensor->layout());
        if (tensor->count() == 1 && !isComplex(tensor->dtype()))
            status.scalar = device.download(*tensor).item();
    } else if (const auto* list = std::get_if<TensorList>(&datum)) {
        status.length = list->size();
        const auto typeAt = [&](std::int64_t index) { return Type::of((*list)[index].layout()); };
        status.type = Type::listOf(list->size() > 0 ? typeAt(0).merged(typeAt(list->size() - 1)) : Type());
    }
    return status;
}

/// Sorted so that one replay in a single direction recomputes all those that history has dropped.
std::vector<Slot> availableSlots(const Debuggee& debuggee)
{
    const Program& program = debuggee.program();
    std::vector<Slot> slots;
    for (Slot slot = 0; slot < program.missingSlot(); ++slot) {
        if (debuggee.isAvailable(slot))
            slots.push_back(slot);
    }
    std::ranges::sort(slots, {},
                      [&](Slot slot) { return std::pair(program.slot(slot).block, program.slot(slot).lastUse); });
    return slots;
}

/// Such a weight gets no summary, since computing one would load it.
bool isStillInFile(const Datum& datum)
{
    const auto* tensor = std::get_if<Tensor>(&datum);
    return tensor && tensor->hasData() && !tensor->buffer()->isLoaded();
}

void describeValues(Debuggee& debuggee, Snapshot& snapshot)
{
    const std::vector<Slot> slots = availableSlots(debuggee);
    std::vector<Datum> data;
    data.reserve(2 * slots.size());
    for (const Slot slot : slots)
        data.push_back(debuggee.value(slot));
    for (const Slot slot : slots)
        data.push_back(debuggee.gradient(slot));
    std::vector<Datum> summarized = data;
    std::ranges::replace_if(summarized, isStillInFile, Datum());
    const std::vector<std::optional<Summary>> summaries = debuggee.summarize(summarized);
    for (std::size_t index = 0; index < slots.size(); ++index) {
        ValueStatus status = statusOf(data[index], debuggee.engine().device());
        status.summary = summaries[index];
        status.gradient = summaries[slots.size() + index];
        snapshot.values[debuggee.program().slot(slots[index]).value->id()] = std::move(status);
    }
}

} // namespace

Snapshot Session::snapshot(bool withValues)
{
    Debuggee& debuggee = *m_internals->debuggee;
    Recorder& recorder = debuggee.recorder();
    recorder.flush();
    Snapshot result{position(), recorder.frontier(), lastStop()};
    describeControls(debuggee, result);
    if (withValues)
        describeValues(debuggee, result);
    result.curves = recorder.curves();
    result.totalTrips = recorder.totalTrips();
    result.historyBytes = debuggee.run().history().bytes();
    result.historyBudget = debuggee.run().history().budget();
    return result;
}

} // namespace backstep
