#include "core/diagnosis/search/Autopsy.h"

#include "core/diagnosis/search/Reading.h"
#include "core/primitives/Reads.h"
#include "core/runtime/machine/Explanation.h"

#include <cmath>

namespace backstep {
namespace {

Visit withAllData(Passages& passages, Visit visit)
{
    for (int source = 0; source < countOf(visit.sources); ++source) {
        if (visit.sources[source].defined() && !visit.sources[source].hasData())
            visit.sources[source] = visit.recompute(passages, source);
    }
    return visit;
}

} // namespace

Autopsy::Autopsy(Passages& passages, const Sighting& sighting)
    : m_engine(passages.debuggee().engine()),
      m_visit(withAllData(passages, sighting.visit)),
      m_replay(m_engine, *m_visit.node, m_visit.sources),
      m_target(m_visit.traceIn(m_replay))
{
    const prim::Expr result(trace(), traced().first + sighting.instruction);
    const Dims marked = markedElements(m_engine.device().download(sighting.mask));
    m_mask = trace().addArgument(sighting.mask);
    m_event = {.instruction = result.id(),
               .element = marked.front(),
               .readsInfinity = sighting.kind == Backtrace::Event::Kind::Conversion,
               .count = std::ssize(marked)};
    m_event.result = at(result);
    if (isElementwise(instructionOf(result).primitive)) {
        for (const int operand : instructionOf(result).operands)
            m_event.operands.push_back(at({trace(), operand}));
    }
}

Tensor Autopsy::onHost(prim::Expr x)
{
    return m_engine.device().download(m_replay.evaluate(x));
}

prim::Expr Autopsy::incoming() const
{
    return m_visit.isOfGradient() ? m_replay.argument(m_visit.firstGradientSource()) : prim::Expr();
}

Tensor Autopsy::elementOf(prim::Expr x)
{
    const Dims& sizes = trace()[m_event.instruction].sizes;
    const Dims index = unravel(m_event.element, sizes);
    x = broadcast(x, sizes);
    for (int axis = 0; axis < x.rank(); ++axis)
        x = slice(x, axis, index[axis], 1);
    return onHost(x);
}

std::optional<Element> Autopsy::spoiledElement()
{
    std::vector<prim::Expr> spoiled(std::max(m_target.id(), m_event.instruction) + 1);
    spoiled[m_event.instruction] = m_mask;
    for (int id = m_event.instruction + 1; id <= m_target.id(); ++id) {
        std::vector<prim::Expr> operands;
        for (const int operand : trace()[id].dataOperands())
            operands.push_back(spoiled[operand]);
        spoiled[id] = readersOf({trace(), id}, operands);
    }
    if (!spoiled[m_target.id()].defined())
        return std::nullopt;
    const Dims marked = markedElements(onHost(spoiled[m_target.id()] & isNonFinite(m_target)));
    if (marked.empty())
        return std::nullopt;
    return Element{m_visit.moment(), m_engine.program().slot(m_visit.targetSlot()).value->id(),
                   m_visit.before.localPass(), unravel(marked.front(), m_target.sizes())};
}

/// Of a quotient the divisor, and where Inf was turned into NaN the Inf.
bool Autopsy::isToBlame(int position) const
{
    if (m_event.operands.empty())
        return true;
    if (m_event.readsInfinity)
        return std::isinf(m_event.operands[position]);
    const bool dividesByZero =
        m_mask.trace()[m_event.instruction].primitive == Primitive::Div && m_event.operands.back() == 0;
    return !dividesByZero || position == 1;
}

std::map<Slot, Tensor> Autopsy::blamedValues()
{
    const prim::Expr result(trace(), m_event.instruction);
    std::map<int, prim::Expr> read;
    for (int position = 0; position < countOf(instructionOf(result).operands); ++position) {
        if (!isToBlame(position))
            continue;
        const prim::Expr operand(trace(), instructionOf(result).operands[position]);
        const Backtrace backtrace(traced(), m_visit.before.localPass(), operand,
                                  {elementsRead(result, position, m_mask)}, Following::Reads);
        for (const auto& [id, marks] : backtrace.arrivals)
            read[id] = either(read[id], marks.mask);
    }
    std::map<Slot, Tensor> masks;
    for (int source = 0; source < std::min(countOf(m_visit.sources), m_visit.firstGradientSource()); ++source) {
        const auto mask = read.find(m_visit.sourceIn(m_replay, source).id());
        if (mask != read.end() && m_visit.slotOfSource(source) != noSlot)
            masks[m_visit.slotOfSource(source)] = m_replay.evaluate(mask->second);
    }
    return masks;
}

std::string Autopsy::ownExplanation()
{
    const Program::NodeInfo& node = *m_visit.node;
    if (!node.definition->explain || (m_event.readsInfinity && !m_visit.isOfGradient()))
        return {};
    std::vector<Tensor> operands;
    for (const prim::Expr operand : traced().inputs)
        operands.push_back(operand.defined() ? m_replay.evaluate(operand) : Tensor());
    return explainNonFinite(*node.node, operands, m_visit.before.localPass(), m_engine.device());
}

} // namespace backstep
