// The machine's control flow in the backward pass. The derivative of a loop is the loop itself: the same
// node and body, with the trip count of that execution, visited from the last trip to the first.

#include "core/runtime/loop/StretchPlan.h"
#include "core/runtime/program/ListOperators.h"

#include <utility>

namespace backstep {
namespace {

bool isAbsent(const Datum& gradient)
{
    const auto* list = std::get_if<TensorList>(&gradient);
    return list ? list->definedCount() == 0 : std::holds_alternative<std::monostate>(gradient);
}

} // namespace

void Machine::advanceBackward(Pace pace, Tape& tape)
{
    const Program::NodeInfo* node = nextNode();
    if (!node) {
        leaveBackward(tape);
    } else if (node->kind != Program::NodeKind::List) {
        reenter(*node, pace, tape);
    } else {
        if (node->isDifferentiated && !isAbsent(m_gradients[node->outputs.front()]))
            ListOperators(*this, *node).backward();
        --level().index;
    }
}

void Machine::beginBackward()
{
    const Slot loss = program().loss();
    if (loss == noSlot || loss == program().missingSlot())
        fail("there is no output to be the loss");
    const auto seedFor = [&](const Tensor& tensor) {
        if (isComplex(tensor.dtype()))
            fail("the loss {} is {}, but must be real; --loss chooses another", program().slot(loss).value->name(),
                 formatType(tensor.dtype(), tensor.sizes()));
        if (!isFloat(tensor.dtype()))
            fail("the loss {} is {}, which has no gradient; --loss chooses another", program().slot(loss).value->name(),
                 formatType(tensor.dtype(), tensor.sizes()));
        return m_engine->filled(tensor.layout(), m_engine->options().lossScale);
    };
    Datum seed;
    if (const auto* list = std::get_if<TensorList>(&value(loss))) {
        TensorList seeds;
        list->forEachDefined([&](std::int64_t, const Tensor& element) { seeds.append(seedFor(element)); });
        seed = std::move(seeds);
    } else {
        seed = seedFor(std::get<Tensor>(value(loss)));
    }
    m_position.pass = Pass::Backward;
    m_gradients.resize(m_values.size());
    accumulate(loss, std::move(seed));
}

void Machine::reenter(const Program::NodeInfo& node, Pace pace, Tape& tape)
{
    const Execution execution = m_executions[node.control];
    const std::optional<Position::Level> last = execution.lastPass(program(), node);
    const bool isReached = !std::ranges::all_of(node.outputs, [&](Slot slot) { return isAbsent(m_gradients[slot]); });
    if (node.kind == Program::NodeKind::CustomGradient) {
        // Even to show it, running the block on zeros would give the inputs gradients that they do not have.
        if (isReached) {
            enterBackwardBlock(node, tape);
            return;
        }
    } else if (!last) {
        accumulate(node.inputs, takeGradients(node.outputs));
    } else if (isReached || pace.entersAll) {
        // First, as it may have to recompute, and be interrupted.
        const Activation& activation = tape.recall(execution.tapeEnd - 1);
        --level().index;
        m_position.levels.push_back(*last);
        m_frames.emplace_back();
        restore(node.blocks[last->block], activation, takeGradients(node.outputs));
        return;
    }
    --level().index;
}

void Machine::leaveBackward(Tape& tape)
{
    const Program::BlockInfo& ending = block();
    const Activation* earlierTrip = level().trip > 0 ? &tape.recall(m_frames.back().tapeBegin - 1) : nullptr;
    std::vector<Datum> gradients = takeGradients(ending.inputs);
    clearBlock(ending);
    if (earlierTrip) {
        --level().trip;
        restore(m_frames.back().block, *earlierTrip, std::move(gradients));
        return;
    }
    m_position.levels.pop_back();
    m_frames.pop_back();
    accumulate(program().ownerOf(ending).inputs, std::move(gradients));
}

void Machine::restore(int block, const Activation& activation, std::vector<Datum> gradients)
{
    const Program::BlockInfo& entered = program().block(block);
    m_frames.back() = {block, activation.tapeBegin};
    if (activation.stretch) {
        reverseStretch(activation, std::move(gradients));
        return;
    }
    level().index = entered.size();
    std::ranges::copy(activation.values, m_values.begin() + entered.firstSlot);
    std::ranges::copy(activation.executions, m_executions.begin() + entered.firstControl);
    accumulate(entered.outputs, std::move(gradients));
}

/// From the end of its last trip to the start of its first.
void Machine::reverseStretch(const Activation& activation, std::vector<Datum> gradients)
{
    StretchPlan& plan = *activation.stretch;
    for (auto& [list, elements] : plan.backward(activation, gradients, m_gradients))
        accumulate(list, std::move(elements));
    level().trip -= activation.trips - 1;
    level().index = 0;
    accumulate(block().inputs, std::move(gradients));
    m_work += activation.trips * plan.workPerTrip();
}

/// For passing on. It stays on show where that is cheap.
Datum Machine::takeGradient(Slot slot)
{
    Datum& held = m_gradients[slot];
    if (isWorthShowing(held))
        return held;
    const auto* tensor = std::get_if<Tensor>(&held);
    return std::exchange(held, tensor ? Datum(tensor->withoutData()) : Datum());
}

std::vector<Datum> Machine::takeGradients(const std::vector<Slot>& slots)
{
    std::vector<Datum> gradients;
    gradients.reserve(slots.size());
    for (const Slot slot : slots)
        gradients.push_back(takeGradient(slot));
    return gradients;
}

void Machine::accumulate(const std::vector<Slot>& slots, std::vector<Datum> gradients)
{
    for (std::size_t position = 0; position < gradients.size(); ++position)
        accumulate(slots[position], std::move(gradients[position]));
}

void Machine::accumulate(Slot slot, Datum gradient)
{
    if (!program().slot(slot).isVaried || isAbsent(gradient))
        return;
    Datum& pending = m_gradients[slot];
    if (isAbsent(pending)) {
        pending = std::move(gradient);
    } else if (auto* tensor = std::get_if<Tensor>(&pending)) {
        *tensor = m_engine->add(std::move(*tensor), std::get<Tensor>(std::move(gradient)));
    } else {
        auto& fuller = std::get<TensorList>(pending);
        auto& sparser = std::get<TensorList>(gradient);
        if (fuller.definedCount() < sparser.definedCount())
            std::swap(fuller, sparser);
        sparser.forEachDefined(
            [&](std::int64_t index, const Tensor& element) { accumulateElement(fuller, index, element); });
    }
}

void Machine::accumulateElement(TensorList& list, std::int64_t index, const Tensor& gradient)
{
    list.set(index, list[index].defined() ? m_engine->add(list[index], gradient) : gradient);
}

} // namespace backstep
