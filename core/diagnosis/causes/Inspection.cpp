#include "core/diagnosis/causes/Inspection.h"

#include "core/diagnosis/Wording.h"
#include "core/diagnosis/search/Reading.h"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

namespace backstep::causes {
namespace {

/// The box from `first` to `last`, as Python would index it: "x[2,:,3:5]". Whole axes at the end are left out.
std::string nameOfBox(const Sample& sample, const Dims& first, const Dims& last)
{
    std::vector<std::string> parts;
    for (int axis = 0; axis < countOf(first); ++axis) {
        if (first[axis] == 0 && last[axis] == sample.tensor.sizes()[axis] - 1)
            parts.emplace_back(":");
        else if (first[axis] == last[axis])
            parts.push_back(std::to_string(first[axis]));
        else
            parts.push_back(fmt::format("{}:{}", first[axis], last[axis] + 1));
    }
    while (!parts.empty() && parts.back() == ":")
        parts.pop_back();
    return parts.empty() ? sample.value->name() : fmt::format("{}[{}]", sample.value->name(), fmt::join(parts, ","));
}

bool holdsOnly(Tensor part, const Dims& first, const Dims& last, double number)
{
    for (int axis = 0; axis < countOf(first); ++axis)
        part = part.sliced(axis, first[axis], last[axis] - first[axis] + 1);
    return std::ranges::all_of(part.toDoubles(), [&](double element) { return element == number; });
}

Tensor maskOfOne(DimsRef sizes, DimsRef index)
{
    Tensor mask = Tensor::full(DType::Bool, sizes.vec(), 0);
    mask.writable<bool>()[std::inner_product(index.begin(), index.end(), mask.strides().begin(), std::int64_t{0})] =
        true;
    return mask;
}

Operand gatherOperand(int input, const Sample& whole, const Dims& elements)
{
    Operand operand{.input = input, .least = whole, .greatest = whole};
    Dims first = whole.tensor.sizes().vec();
    Dims last(first.size(), 0);
    for (const std::int64_t element : elements) {
        const Dims index = unravel(element, whole.tensor.sizes());
        const double number = whole.tensor.at(index);
        if (operand.count == 0 || number < operand.least.number())
            operand.least.index = index;
        if (operand.count == 0 || number > operand.greatest.number())
            operand.greatest.index = index;
        ++operand.count;
        for (std::size_t axis = 0; axis < index.size(); ++axis) {
            first[axis] = std::min(first[axis], index[axis]);
            last[axis] = std::max(last[axis], index[axis]);
        }
    }
    operand.name = nameOfBox(whole, first, last);
    return operand;
}

} // namespace

std::string Sample::statement() const
{
    Dims first = index;
    Dims last = index;
    for (int axis = countOf(index) - 1; axis >= 0; --axis) {
        first[axis] = 0;
        last[axis] = tensor.sizes()[axis] - 1;
        if (!holdsOnly(tensor, first, last, number()))
            first[axis] = last[axis] = index[axis];
    }
    const std::string truth = number() != 0 ? "true" : "false";
    return fmt::format("{} is {}{}", nameOfBox(*this, first, last), first == last ? "" : "all ",
                       tensor.dtype() == DType::Bool ? truth : wording::number(number()));
}

const Sample& Operand::furthestFromZero() const
{
    return std::abs(least.number()) > std::abs(greatest.number()) ? least : greatest;
}

bool Step::is(std::initializer_list<std::string_view> ops) const
{
    return std::ranges::find(ops, node->op()) != ops.end();
}

const Operand* Step::operandAt(int input) const
{
    const auto found = std::ranges::find(operands, input, &Operand::input);
    return found == operands.end() ? nullptr : &*found;
}

Inspector::Inspector(Debuggee& debuggee)
    : m_engine(debuggee.engine()),
      m_program(debuggee.program()),
      m_passages(debuggee),
      m_masks(m_engine),
      m_follower(m_passages, m_masks, Following::Reads)
{
}

const Passage& Inspector::passageAround(const Position& position)
{
    const Block& block = *placeOf(m_program.graph(), position).block;
    Position edge = position;
    edge.levels.back().index = countOf(block.nodes());
    if (!m_passage || edge != m_edge) {
        m_recomputed.clear();
        m_passage = m_passages.endingAt(edge);
        m_edge = edge;
    }
    return *m_passage;
}

Tensor Inspector::tensorAt(const Position& position, Slot slot, int depth)
{
    constexpr int deepest = 16;
    constexpr std::size_t mostHeld = 12;
    const Passage& passage = passageAround(position);
    if (Tensor held = m_passages.valueSeenAt(passage, slot, position); held.hasData())
        return held;
    if (const auto found = m_recomputed.find(slot); found != m_recomputed.end())
        return found->second;

    const Program::SlotInfo& info = m_program.slot(slot);
    const bool isLocal = &m_program.block(info.block) == &passage.block() && info.definedAt > 0 && depth < deepest;
    const Program::NodeInfo* node = isLocal ? &passage.block().nodes[info.definedAt - 1] : nullptr;
    Tensor tensor;
    if (node && node->kind == Program::NodeKind::Tensor) {
        Position before = position;
        before.levels.back().index = info.definedAt - 1;
        NodeReplay replay(m_engine, *node,
                          replayTensors(m_passages.debuggee().machine(), *node, before,
                                        [&](Slot operand) { return tensorAt(before, operand, depth + 1); }));
        tensor = replay.evaluate(replay.traced().outputs[info.value->position()]);
    } else {
        tensor = m_passages.recomputeValue(slot, position);
    }
    // The walk goes back, so the latest value is the one that it has passed.
    if (m_recomputed.size() == mostHeld)
        m_recomputed.erase(std::prev(m_recomputed.end()));
    return m_recomputed[slot] = tensor;
}

Sample Inspector::sampleAt(const Position& position, const Value& value, Dims index)
{
    const Tensor tensor = tensorAt(position, m_program.slotOf(value));
    return {&value, m_engine.device().download(tensor).magnitudesIfComplex(), std::move(index)};
}

Step Inspector::inspect(const Position& position, const Value& result, const Dims& index)
{
    Step step{.node = result.node(), .position = position, .result = sampleAt(position, result, index)};
    Position before = position;
    --before.levels.back().index;
    Visit visit(m_passages, passageAround(position), before, result.position());
    const int inputCount = countOf(visit.node->inputs);
    for (int input = 0; input < inputCount; ++input) {
        if (visit.sources[input].defined())
            visit.sources[input] = tensorAt(before, visit.node->inputs[input]);
    }
    std::vector<Trail> trails(visit.sources.size());
    m_follower.cross(visit, {m_engine.place(maskOfOne(step.result.tensor.sizes(), index))}, true, trails);

    for (int input = 0; input < inputCount; ++input) {
        const bool isCondition = step.is({"where"}) && input == 0;
        if (trails[input].isEmpty() || (!isCondition && definitionOf(*step.node).roleOf(input) != Port::Role::Data))
            continue;
        const Dims elements = markedElements(m_engine.device().download(std::get<Tensor>(trails[input].marks)));
        if (elements.empty())
            continue;
        Operand operand = gatherOperand(input, sampleAt(before, *step.node->input(input), {}), elements);
        if (isCondition)
            step.condition = std::move(operand);
        else
            step.operands.push_back(std::move(operand));
    }
    return step;
}

} // namespace backstep::causes
