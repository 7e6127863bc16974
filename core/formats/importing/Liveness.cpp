#include "core/formats/importing/Liveness.h"

#include "core/ir/Ports.h"
#include "core/ops/Checks.h"
#include "core/ops/Operator.h"
#include "core/ops/Updates.h"

namespace backstep::importing {

Liveness::Liveness(const Graph& graph, const NodeTest& isWanted, UnknownOperators unknown)
    : m_values(graph.valueIdLimit()), m_nodes(graph.nodeIdLimit()), m_pending(graph.root()->outputs())
{
    forEachNode(*graph.root(), [&](Node& node) {
        const bool hasEffect = isCheck(node) || (unknown == UnknownOperators::HaveEffects && !findOperator(node.op()));
        if (hasEffect || (isWanted && isWanted(node)))
            keep(node);
    });
    while (!m_pending.empty()) {
        const Value* value = m_pending.back();
        m_pending.pop_back();
        if (value->node() && !isLive(value))
            follow(*value);
    }
}

void Liveness::keep(Node& node)
{
    if (isLive(&node))
        return;
    m_nodes[node.id()] = true;
    if (node.blocks().empty()) {
        m_pending.insert(m_pending.end(), node.inputs().begin(), node.inputs().end());
        m_pending.insert(m_pending.end(), node.outputs().begin(), node.outputs().end());
    } else if (Value* condition = conditionOf(node)) {
        m_pending.push_back(condition);
    } else if (const Block& last = *node.blocks().back(); roleOf(last) == BlockRole::Backward) {
        // An input may be there only to be given a gradient.
        for (Value* input : node.blocks().front()->inputs()) {
            if (!last.outputs()[input->position()]->isNone())
                m_pending.push_back(input);
        }
    }
    if (Node* owner = node.block()->owner())
        keep(*owner);
}

/// Ports that correspond, such as all the places of a carried value, are live together.
void Liveness::follow(const Value& value)
{
    m_values[value.id()] = true;
    if (Node* frame = frameOf(value)) {
        keep(*frame);
        const Ports ports = Ports::aroundOutputs(*value.node());
        for (const Node* definer : ports.definers)
            m_values[definer->output(value.position())->id()] = true;
        for (const Node* user : ports.users)
            m_pending.push_back(user->input(value.position()));
    } else if (!value.isBlockInput()) {
        keep(*value.node());
    }
}

void Liveness::sweep(const Block& block) const
{
    // A copy, as nodes are destroyed on the way.
    for (Node* node : std::vector(block.nodes().rbegin(), block.nodes().rend())) {
        if (!isLive(node)) {
            node->destroy();
            continue;
        }
        // A dead port is unwired before the blocks are swept, and erased after what read it has gone.
        std::vector<const Value*> dead;
        for (const Ports& ports : Ports::of(*node)) {
            for (const Value* value : ports.definers.front()->outputs()) {
                if (isLive(value))
                    continue;
                dead.push_back(value);
                for (Node* user : ports.users)
                    user->replaceInput(value->position(), block.graph()->missing());
            }
        }
        for (const Block* inner : std::vector(node->blocks().rbegin(), node->blocks().rend()))
            sweep(*inner);
        for (; !dead.empty(); dead.pop_back())
            dead.back()->node()->eraseOutput(dead.back()->position());
    }
}

bool isUpdate(const Node& node)
{
    return node.op() == op::Update;
}

void removeUpdates(Graph& graph)
{
    const Liveness withUpdates(graph, isUpdate);
    Liveness(graph, [&](const Node& node) { return !withUpdates.isLive(&node); }).sweep(*graph.root());
}

} // namespace backstep::importing
