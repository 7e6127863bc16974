// The machine's control flow in the forward pass.

#include "core/runtime/loop/StretchPlan.h"
#include "core/runtime/loop/Stretches.h"
#include "core/runtime/program/ListOperators.h"
#include "core/runtime/program/NodeTrace.h"

#include <utility>

namespace backstep {

void Machine::advanceForward(Tape& tape)
{
    if (const Program::NodeInfo* node = nextNode()) {
        if (node->kind == Program::NodeKind::List) {
            ListOperators(*this, *node).forward();
            endNode(*node);
        } else {
            beginControl(*node);
        }
        return;
    }
    if (depth() == 0) {
        beginBackward();
        return;
    }
    const Program::NodeInfo& owner = program().ownerOf(block());
    if (block().role == BlockRole::Backward) {
        leaveBackwardBlock();
    } else if (owner.kind != Program::NodeKind::While) {
        endControl(leave(tape));
    } else if (level().block == 0) {
        endPredicate(tape);
    } else {
        std::vector<Datum> carried = leave(tape);
        level() = {level().trip + 1, 0, 0};
        enter(owner.blocks[0], std::move(carried));
    }
}

void Machine::beginControl(const Program::NodeInfo& node)
{
    const bool isBranch = node.kind == Program::NodeKind::If;
    const int branch = isBranch && !isTrue(node.inputs.at(0), "condition") ? 1 : 0;
    std::vector<Datum> inputs = isBranch ? std::vector<Datum>() : valuesOf(node.inputs);
    if (m_engine->differentiates() && node.isDifferentiated) {
        for (const Slot slot : node.residuals)
            m_kept[slot] = true;
    }
    if (!m_engine->isDebugging()) {
        for (const Slot slot : node.inputs) {
            if (std::ranges::count(node.dying, slot) > 0 && std::ranges::count(node.captures, slot) == 0)
                release(slot);
        }
    }
    Execution& execution = m_executions[node.control];
    execution = {.firstOrdinal = execution.firstOrdinal + execution.trips, .branch = branch, .hasStarted = true};
    m_position.levels.push_back({0, branch, 0});
    m_frames.emplace_back();
    enter(node.blocks[branch], std::move(inputs));
}

void Machine::enter(int block, std::vector<Datum> inputs)
{
    m_frames.back() = {block, m_tapeLength};
    std::ranges::move(inputs, m_values.begin() + this->block().firstSlot);
}

void Machine::endPredicate(Tape& tape)
{
    const Program::BlockInfo& predicate = block();
    const Program::NodeInfo& loop = program().ownerOf(predicate);
    const bool goesOn = isTrue(predicate.outputs.at(0), "predicate");
    if (goesOn && level().trip >= m_engine->options().maxTrips)
        throw Runaway(fmt::format("the loop {} has not ended after {} trips; --max-trips sets that limit",
                                  loop.node->name(), level().trip));
    const auto first = std::make_move_iterator(m_values.begin() + predicate.firstSlot);
    std::vector<Datum> carried(first, first + countOf(predicate.inputs));
    clearBlock(predicate);
    if (!goesOn) {
        endControl(std::move(carried));
        return;
    }
    if (takeStretch(loop, carried, tape)) {
        enter(loop.blocks[0], std::move(carried));
        return;
    }
    ++m_executions[loop.control].trips;
    level() = {level().trip, 1, 0};
    enter(loop.blocks[1], std::move(carried));
}

/// Whether it does depends on the machine's state alone, since a replay must number the tape alike.
bool Machine::takeStretch(const Program::NodeInfo& loop, std::vector<Datum>& carried, Tape& tape)
{
    Stretches* stretches = m_engine->stretches(loop);
    Execution& execution = m_executions[loop.control];
    if (!stretches || level().trip < execution.nextStretch)
        return false;
    std::optional<Activation> made = stretches->run(*this, carried);
    if (!made) {
        execution.nextStretch = 2 * level().trip;
        return false;
    }
    execution.trips += made->trips;
    level() = {level().trip + made->trips, 0, 0};
    m_work += made->trips * made->stretch->workPerTrip();
    if (made->stretch->isTaped()) {
        made->tapeBegin = m_tapeLength;
        tape.record(m_tapeLength++, std::move(*made));
    }
    return true;
}

std::vector<Datum> Machine::leave(Tape& tape)
{
    const Program::BlockInfo& ending = block();
    std::vector<Datum> outputs = valuesOf(ending.outputs);
    for (const Slot slot : ending.dyingCaptures)
        release(slot);
    const bool isRecalled = m_engine->differentiates() && program().ownerOf(ending).isDifferentiated;
    if (isRecalled || (m_engine->isDebugging() && ending.isReversible)) {
        for (Slot slot = ending.firstSlot; slot < ending.endSlot; ++slot)
            release(slot);
        const auto values = std::make_move_iterator(m_values.begin());
        tape.record(m_tapeLength++,
                    {{values + ending.firstSlot, values + ending.endSlot},
                     {m_executions.begin() + ending.firstControl, m_executions.begin() + ending.endControl},
                     m_frames.back().tapeBegin});
    }
    clearBlock(ending);
    return outputs;
}

void Machine::endControl(std::vector<Datum> outputs)
{
    const Program::NodeInfo& node = program().ownerOf(block());
    m_position.levels.pop_back();
    m_frames.pop_back();
    m_executions[node.control].tapeEnd = m_tapeLength;
    m_executions[node.control].hasEnded = true;
    for (std::size_t position = 0; position < outputs.size(); ++position)
        m_values[node.outputs[position]] = std::move(outputs[position]);
    endNode(node);
}

void Machine::endNode(const Program::NodeInfo& node)
{
    if (!m_engine->isDebugging()) {
        for (const Slot slot : node.dying)
            release(slot);
    }
    ++level().index;
}

bool Machine::isTrue(Slot slot, std::string_view role) const
{
    const Tensor& flag = tensorIn(program(), slot, value(slot));
    if (flag.dtype() != DType::Bool || flag.count() != 1)
        fail("its {} must be one bool, but is {}", role, formatType(flag.dtype(), flag.sizes()));
    return flag.isOnHost() ? *flag.data<bool>() : *m_engine->device().download(flag).data<bool>();
}

std::vector<Datum> Machine::valuesOf(const std::vector<Slot>& slots) const
{
    std::vector<Datum> values;
    values.reserve(slots.size());
    for (const Slot slot : slots) {
        if (slot == program().missingSlot())
            fail("one of its values is not wired");
        values.push_back(value(slot));
    }
    return values;
}

/// Lets go of a value's elements, unless they are wanted later.
void Machine::release(Slot slot)
{
    Datum& datum = m_values[slot];
    if (m_kept[slot] || isWorthShowing(datum))
        return;
    if (auto* tensor = std::get_if<Tensor>(&datum))
        tensor->dropData();
    else if (const auto* list = std::get_if<TensorList>(&datum))
        datum = TensorList::undefined(list->size());
}

void Machine::clearBlock(const Program::BlockInfo& block)
{
    for (Slot slot = block.firstSlot; slot < block.endSlot; ++slot) {
        m_values[slot] = std::monostate();
        m_kept[slot] = false;
        if (!m_gradients.empty())
            m_gradients[slot] = std::monostate();
    }
}

} // namespace backstep
