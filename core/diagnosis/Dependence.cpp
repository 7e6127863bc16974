#include "core/diagnosis/Dependence.h"

#include "core/ir/Cloner.h"

namespace backstep {
namespace {

bool readsOnlyType(const Node& node, int input)
{
    return definitionOf(node).roleOf(input) == Port::Role::Type;
}

bool isSmooth(const Program::NodeInfo& node)
{
    if (const auto to = node.node->attributes().find("to"); to != node.node->attributes().end()) {
        const auto* name = std::get_if<std::string>(&to->second);
        return name && isFloat(parseDType(*name).value_or(DType::Bool));
    }
    return !node.definition || (node.definition->passesGradient && !node.definition->isStepwise);
}

std::vector<bool> reachable(const std::vector<std::vector<Dependence::Edge>>& edges, std::vector<Slot> unvisited,
                            Slot Dependence::Edge::* farEnd, const Dependence::Filter& follows)
{
    std::vector<bool> reached(edges.size());
    for (const Slot slot : unvisited)
        reached[slot] = true;
    while (!unvisited.empty()) {
        const Slot slot = unvisited.back();
        unvisited.pop_back();
        for (const Dependence::Edge& edge : edges[slot]) {
            if (!reached[edge.*farEnd] && follows(edge)) {
                reached[edge.*farEnd] = true;
                unvisited.push_back(edge.*farEnd);
            }
        }
    }
    return reached;
}

} // namespace

Dependence::Dependence(const Program& program) : m_from(program.missingSlot() + 1), m_into(m_from.size())
{
    for (int block = 0; block < program.blockCount(); ++block) {
        for (const Program::NodeInfo& node : program.block(block).nodes) {
            if (node.control >= 0) {
                addFrame(program, node, block);
                continue;
            }
            for (int input = 0; input < countOf(node.inputs); ++input) {
                for (const Slot output : node.outputs)
                    add({node.inputs[input], output, &node, block, isSmooth(node), readsOnlyType(*node.node, input)});
            }
        }
    }
}

void Dependence::add(const Edge& edge)
{
    if (edge.from == noSlot)
        return;
    m_from[edge.from].push_back(edge);
    m_into[edge.to].push_back(edge);
}

void Dependence::addFrame(const Program& program, const Program::NodeInfo& frame, int block)
{
    // No gradient passes through a forward block. It goes round it, to the inputs for which the backward block has one.
    const bool isCustom = frame.kind == Program::NodeKind::CustomGradient;
    for (int input = 0; isCustom && input < countOf(frame.inputs); ++input) {
        const bool getsGradient = program.block(frame.blocks.back()).outputs[input] != noSlot;
        for (const Slot output : getsGradient ? frame.outputs : std::vector<Slot>())
            add({frame.inputs[input], output, &frame, block});
    }
    for (const Value* port : valuesDefinedBy(*frame.node)) {
        for (const Value* passed : valuesPassedTo(*port))
            add({program.slotOf(*passed), program.slotOf(*port), isCustom ? &frame : nullptr, block, !isCustom});
        if (const Value* condition = conditionOf(*frameOf(*port)); condition && !port->isBlockInput())
            add({program.slotOf(*condition), program.slotOf(*port)});
    }
}

std::vector<bool> Dependence::upstreamOf(Slot target, const Filter& follows) const
{
    return reachable(m_into, {target}, &Edge::from, follows);
}

std::vector<bool> Dependence::downstreamOf(Slot source, const Filter& follows) const
{
    return downstreamOfAny({source}, follows);
}

std::vector<bool> Dependence::downstreamOfAny(std::vector<Slot> sources, const Filter& follows) const
{
    return reachable(m_from, std::move(sources), &Edge::to, follows);
}

} // namespace backstep
