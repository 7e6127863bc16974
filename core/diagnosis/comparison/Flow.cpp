#include "core/diagnosis/comparison/Flow.h"

#include "core/diagnosis/NodeStepper.h"

namespace backstep {
namespace {

constexpr int noItem = -1;

class FlowRecorder {
public:
    FlowRecorder(const Project& project, const std::shared_ptr<Device>& device, Pass pass)
        : m_stepper(project, device, pass),
          m_program(m_stepper.program()),
          m_latest(m_program.missingSlot() + 1, noItem)
    {
        m_flow.pass = pass;
    }

    Flow run()
    {
        const Program::BlockInfo& root = m_program.block(0);
        const bool hasData = !std::ranges::all_of(root.block->inputs(), &Value::isParameter);
        for (const Slot slot : root.inputs) {
            if (!m_program.slot(slot).value->isParameter() || !hasData || m_flow.pass == Pass::Backward)
                addItem(slot, {});
        }
        noteEnds(root.inputs);
        while (!m_stepper.hasEnded() && (machine().depth() > 0 || machine().nextNode()))
            stepForward();
        noteEnds(root.outputs);
        if (m_flow.pass == Pass::Backward)
            recordGradients();
        return std::move(m_flow);
    }

private:
    const Machine& machine() const { return m_stepper.machine(); }

    void noteEnds(const std::vector<Slot>& slots)
    {
        for (const Slot slot : slots) {
            if (m_latest[slot] != noItem)
                m_flow.ends[m_program.slot(slot).value->id()] = m_latest[slot];
        }
    }

    /// `out[t] = h` would cost all of `out` on every trip.
    bool isPartlyWritten(const Node& node, const Tensor& held) const
    {
        constexpr std::int64_t mostMeasured = 4096;
        return machine().block().loopDepth > 0 && held.count() > mostMeasured && !computesElements(node) &&
               definitionOf(node).kind == OperatorKind::Other;
    }

    std::optional<Fingerprint> fingerprintOf(Slot slot, Pass pass) const
    {
        const auto* held =
            std::get_if<Tensor>(&(pass == Pass::Forward ? machine().value(slot) : machine().gradient(slot)));
        const auto* forward = std::get_if<Tensor>(&machine().value(slot));
        if (!held && forward)
            return Fingerprint{.count = forward->count()};
        if (!held || !held->hasData() || isPartlyWritten(*m_program.slot(slot).value->node(), *held))
            return std::nullopt;
        return Fingerprint::of(m_stepper.fetch(slot, pass));
    }

    void addItem(Slot slot, std::vector<int> operands)
    {
        const auto* tensor = std::get_if<Tensor>(&machine().value(slot));
        m_latest[slot] = countOf(m_flow.items);
        m_flow.items.push_back(
            {.value = m_program.slot(slot).value,
             .position = machine().position(),
             .operands = std::move(operands),
             .fingerprint = m_flow.pass == Pass::Forward ? fingerprintOf(slot, Pass::Forward) : std::nullopt,
             .isFloat = !tensor || isFloat(tensor->dtype()),
             .passage = m_open.empty() ? -1 : m_open.back()});
    }

    void addResultsOf(const Program::NodeInfo& node)
    {
        const Operator& definition = definitionOf(*node.node);
        std::vector<int> operands;
        for (int position = 0; position < countOf(node.inputs); ++position) {
            const Slot slot = node.inputs[position];
            const bool isRead =
                definition.kind != OperatorKind::Measure && definition.roleOf(position) != Port::Role::Type;
            if (isRead && slot != noSlot && m_latest[slot] != noItem)
                operands.push_back(m_latest[slot]);
        }
        for (const Slot slot : node.outputs) {
            if (operands.empty() && !definition.isRandom)
                m_latest[slot] = noItem;
            else
                addItem(slot, operands);
        }
    }

    void pass(const std::vector<Slot>& from, const std::vector<Slot>& to)
    {
        std::vector<int> items;
        std::ranges::transform(from, std::back_inserter(items), [&](Slot slot) { return m_latest[slot]; });
        for (std::size_t position = 0; position < to.size(); ++position)
            m_latest[to[position]] = items[position];
    }

    void stepForward()
    {
        const Program::BlockInfo& block = machine().block();
        const Program::NodeInfo* node = machine().nextNode();
        m_stepper.step();
        if (m_stepper.failure())
            return;
        // A predicate hands on the carried values that it was given.
        const std::vector<Slot>& leaving = block.role == BlockRole::Predicate ? block.inputs : block.outputs;
        if (node && node->blocks.empty())
            addResultsOf(*node);
        else if (node)
            enter(*node);
        else if (machine().depth() < block.depth)
            leave(m_program.ownerOf(block), leaving);
        else
            pass(leaving, machine().block().inputs);
    }

    void enter(const Program::NodeInfo& frame)
    {
        pass(frame.inputs, machine().block().inputs);
        const bool isDecidedByData = frame.kind == Program::NodeKind::If && m_latest[frame.inputs.front()] != noItem;
        if (isDecidedByData || frame.kind == Program::NodeKind::While) {
            m_flow.passages.push_back({.frame = frame.node, .outer = m_open.empty() ? -1 : m_open.back()});
            m_open.push_back(countOf(m_flow.passages) - 1);
        }
    }

    void leave(const Program::NodeInfo& frame, const std::vector<Slot>& results)
    {
        pass(results, frame.outputs);
        if (m_open.empty() || m_flow.passages[m_open.back()].frame != frame.node)
            return;
        Flow::Passage& passage = m_flow.passages[m_open.back()];
        const Execution& execution = machine().execution(frame);
        passage.position = machine().position();
        passage.course = frame.kind == Program::NodeKind::While ? execution.trips : execution.branch;
        m_open.pop_back();
    }

    /// The backward pass meets the items in the opposite order, each at the gap where the forward pass left it.
    void recordGradients()
    {
        std::vector<Flow::Item>& items = m_flow.items;
        const int last = countOf(items) - 1;
        std::vector<std::vector<int>> readers(items.size());
        for (int index = last; index >= 0; --index) {
            for (const int operand : items[index].operands)
                readers[operand].push_back(last - index);
        }
        for (int index = last; index >= 0; --index) {
            Flow::Item& item = items[index];
            const Slot slot = m_program.slotOf(*item.value);
            item.operands = std::move(readers[index]);
            item.position.pass = Pass::Backward;
            if (!item.isFloat || !m_program.slot(slot).isVaried ||
                !m_program.block(m_program.slot(slot).block).isReversible)
                continue;
            m_stepper.runTo(item.position);
            if (machine().position() == item.position)
                item.fingerprint = fingerprintOf(slot, Pass::Backward);
        }
        std::ranges::reverse(items);
        for (auto& [value, item] : m_flow.ends)
            item = last - item;
    }

    NodeStepper m_stepper;
    const Program& m_program;
    Flow m_flow;
    /// By slot, the item that it holds.
    std::vector<int> m_latest;
    /// The passages that the machine is in, outermost first.
    std::vector<int> m_open;
};

} // namespace

Flow recordFlow(const Project& project, const std::shared_ptr<Device>& device, Pass pass)
{
    return FlowRecorder(project, device, pass).run();
}

Tensor elementsOf(const Flow::Item& item, Pass pass, const Project& project, const std::shared_ptr<Device>& device)
{
    NodeStepper stepper(project, device, pass);
    stepper.runTo(item.position);
    return stepper.position() == item.position ? stepper.fetch(stepper.program().slotOf(*item.value), pass) : Tensor();
}

} // namespace backstep
