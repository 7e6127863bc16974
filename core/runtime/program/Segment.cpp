#include "core/runtime/program/Segment.h"

#include "core/base/Error.h"
#include "core/ops/MixedPrecision.h"
#include "core/primitives/Backpropagation.h"
#include "core/primitives/Checks.h"
#include "core/runtime/machine/Machine.h"
#include "core/runtime/program/NodeTrace.h"
#include "core/tensor/Chunks.h"

#include <utility>

namespace backstep {
namespace {

using prim::Expr;
using Source = Segment::Argument::Source;

/// What tracing in either direction shares: slots become arguments as they are first read.
class SegmentTracer {
public:
    explicit SegmentTracer(const Machine& machine)
        : m_machine(machine),
          m_engine(machine.engine()),
          m_program(m_engine.program()),
          m_block(machine.block()),
          m_trace(Plan::evaluator(m_engine.device()))
    {
    }

    Segment forward(int limit)
    {
        const int begin = m_machine.index();
        int end = begin;
        while (end < limit && !readsWriteOnShow(m_block.nodes[end].inputs, m_values) &&
               traceForwardNode(end, end == begin))
            ++end;
        m_segment.destination = end;

        const std::set<Slot> kept(m_segment.kept.begin(), m_segment.kept.end());
        std::set<Slot> dying;
        for (int index = begin; index < end; ++index)
            dying.insert(m_block.nodes[index].dying.begin(), m_block.nodes[index].dying.end());
        for (int index = begin; index < end; ++index) {
            for (const Slot slot : m_block.nodes[index].outputs)
                storeValue(slot, !dying.contains(slot) || kept.contains(slot));
        }
        std::ranges::copy(guardsOf(m_trace), std::back_inserter(m_results));
        compile();
        for (int position = 0; position < countOf(m_segment.arguments); ++position) {
            Segment::Argument& argument = m_segment.arguments[position];
            argument.isConsumed = argument.source == Source::Value && dying.contains(argument.slot) &&
                                  !kept.contains(argument.slot) &&
                                  (!m_engine.isDebugging() || m_segment.plan->mayOverwrite(position));
        }
        return std::move(m_segment);
    }

    Segment backward(int limit)
    {
        for (int index = m_machine.index() - 1; index >= limit; --index) {
            if (!m_block.nodes[index].isDifferentiated)
                continue;
            if (readsWriteOnShow(m_block.nodes[index].outputs, m_gradients))
                limit = index + 1;
            else
                traceBackwardNode(index);
        }
        m_segment.destination = limit;

        std::set<Slot> finished;
        for (int index = limit; index < m_machine.index(); ++index)
            finished.insert(m_block.nodes[index].outputs.begin(), m_block.nodes[index].outputs.end());
        for (const Slot slot : m_changed) {
            if (m_engine.isDebugging() || !finished.contains(slot))
                addResult(slot, m_gradients.at(slot));
        }
        compile();
        for (int position = 0; position < countOf(m_segment.arguments); ++position) {
            Segment::Argument& argument = m_segment.arguments[position];
            if (argument.source != Source::Gradient)
                continue;
            const bool isSpent = finished.contains(argument.slot);
            argument.isConsumed = m_changed.contains(argument.slot) ||
                                  (isSpent && (!m_engine.isDebugging() || m_segment.plan->mayOverwrite(position)));
        }
        return std::move(m_segment);
    }

private:
    /// Whether one of these is a large tensor of which this plan writes a slice. A session's plan must leave that on
    /// show, so a second write would copy it on every trip. The plan ends instead, and the next one writes in place.
    bool readsWriteOnShow(const std::vector<Slot>& slots, const std::map<Slot, Expr>& traced) const
    {
        return m_engine.isDebugging() && m_block.loopDepth > 0 && std::ranges::any_of(slots, [&](Slot slot) {
                   const auto found = traced.find(slot);
                   if (found == traced.end() || !found->second.defined())
                       return false;
                   int id = found->second.id();
                   while (isView(m_trace[id].primitive))
                       id = m_trace[id].operands.front();
                   return (m_trace[id].primitive == Primitive::Update || m_trace[id].primitive == Primitive::Scatter) &&
                          elementCount(m_trace[id].sizes) >= Chunks::leastCount;
               });
    }

    Expr addArgument(Source source, Slot slot, const Tensor& sample, bool isStable = false)
    {
        m_segment.arguments.push_back({source, slot});
        return m_trace.addArgument(sample, isStable);
    }

    void addResult(Slot slot, Expr result)
    {
        m_segment.results.push_back(slot);
        m_results.push_back(result.id());
    }

    void compile()
    {
        m_segment.plan = std::make_unique<Plan>(m_trace, m_results, m_engine.device(), m_engine.precision());
    }

    Expr value(Slot slot)
    {
        if (slot == noSlot)
            return {};
        if (const auto known = m_values.find(slot); known != m_values.end())
            return known->second;
        const Tensor& held = tensorIn(m_program, slot, m_machine.value(slot));
        const Program::SlotInfo& info = m_program.slot(slot);
        if (m_program.isLiteral(slot))
            return m_values[slot] = prim::constant(m_trace, *info.value->literal());
        return m_values[slot] = addArgument(Source::Value, slot, held, m_program.block(info.block).loopDepth == 0);
    }

    Expr gradient(Slot slot)
    {
        const auto [entry, isNew] = m_gradients.try_emplace(slot);
        if (!isNew)
            return entry->second;
        if (const auto* held = std::get_if<Tensor>(&m_machine.gradient(slot)))
            entry->second = addArgument(Source::Gradient, slot, *held);
        else
            m_segment.absent.push_back(slot);
        return entry->second;
    }

    NodeTrace traceNode(int index)
    {
        const Program::NodeInfo& node = m_block.nodes[index];
        std::vector<Expr> inputs;
        inputs.reserve(node.inputs.size());
        for (const Slot slot : node.inputs)
            inputs.push_back(value(slot));
        const bool isRandom = node.definition && node.definition->isRandom;
        const Expr key = isRandom ? addArgument(Source::RandomKey, index, m_machine.randomKey(node)) : Expr();
        return {node, m_trace, std::move(inputs), key};
    }

    bool traceForwardNode(int index, bool isFirst)
    {
        const Program::NodeInfo& node = m_block.nodes[index];
        if (node.kind == Program::NodeKind::Literal)
            return true;
        m_trace.beginNode(node.node->id());
        try {
            const NodeTrace traced = traceNode(index);
            if (m_engine.differentiates() && node.isDifferentiated)
                std::ranges::copy(slotsForGradient(m_program, node, traced, m_trace),
                                  std::back_inserter(m_segment.kept));
            for (int position = 0; position < countOf(node.outputs); ++position)
                m_values[node.outputs[position]] = traced.outputs[position];
            return true;
        } catch (const prim::NeedsEarlierResult&) {
            assert(!isFirst);
        } catch (const Error&) {
            // The nodes before it run first, so that the run stops with this one's operands on show.
            if (isFirst)
                throw;
        }
        m_trace.abandonNode();
        m_segment.arguments.resize(m_trace.arguments().size());
        return false;
    }

    void storeValue(Slot slot, bool isNeeded)
    {
        if (m_program.isLiteral(slot))
            return;
        const Expr computed = m_values.at(slot);
        if (isNeeded || m_engine.isDebugging())
            addResult(slot, computed);
        else if (m_engine.differentiates())
            m_segment.shapes.emplace_back(slot, Tensor(Layout::rowMajor(computed.dtype(), computed.sizes()), nullptr));
    }

    void traceBackwardNode(int index)
    {
        const Program::NodeInfo& node = m_block.nodes[index];
        std::vector<Expr> incoming;
        incoming.reserve(node.outputs.size());
        for (const Slot slot : node.outputs)
            incoming.push_back(gradient(slot));
        if (std::ranges::none_of(incoming, &Expr::defined))
            return;

        m_trace.beginNode(node.node->id());
        const NodeTrace traced = traceNode(index);
        // Across nodes, adding in place could change the sign of a zero, so only fast plans do.
        prim::Backpropagation backpropagation(m_trace, traced.first,
                                              m_engine.precision() == Precision::Fast ? 0 : traced.first);
        std::map<Slot, Expr> wanted;
        for (const Slot slot : node.inputs) {
            if (slot != noSlot && m_program.slot(slot).isVaried && isFloat(value(slot).dtype())) {
                wanted[slot] = value(slot);
                backpropagation.want(value(slot), gradient(slot));
            }
        }
        backpropagation.run(traced.outputs, incoming);
        for (const auto& [slot, input] : wanted) {
            const Expr total = backpropagation.gradientOf(input, isFused(*m_program.slot(slot).value));
            if (total.id() != std::exchange(m_gradients[slot], total).id())
                m_changed.insert(slot);
        }
        for (int position = 0; position < countOf(node.outputs); ++position) {
            if (traced.savesOutput(position))
                m_trace.substitute(traced.outputs[position], value(node.outputs[position]));
        }
    }

    const Machine& m_machine;
    const Engine& m_engine;
    const Program& m_program;
    const Program::BlockInfo& m_block;
    prim::Trace m_trace;
    Segment m_segment;
    std::vector<int> m_results;
    std::map<Slot, Expr> m_values;
    std::map<Slot, Expr> m_gradients;
    std::set<Slot> m_changed;
};

} // namespace

Segment traceForward(const Machine& machine, int limit)
{
    return SegmentTracer(machine).forward(limit);
}

Segment traceBackward(const Machine& machine, int limit)
{
    return SegmentTracer(machine).backward(limit);
}

} // namespace backstep
