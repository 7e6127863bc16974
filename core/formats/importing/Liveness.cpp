#include "core/formats/importing/Liveness.h"

#include "core/ir/Ports.h"
#include "core/ops/Checks.h"
#include "core/ops/Operator.h"
#include "core/ops/Updates.h"

namespace backstep::importing {

Liveness::Liveness(const Graph& graph, const NodeTest& isWanted)
    : m_values(graph.valueIdLimit()), m_nodes(graph.nodeIdLimit()), m_pending(graph.root()->outputs())
{
    forEachNode(*graph.root(), [&](const Node& node) {
        if (isCheck(node) || !findOperator(node.op()) || (isWanted && isWanted(node)))
            keep(node);
    });
    while (!m_pending.empty()) {
        const Value* value = m_pending.back();
        m_pending.pop_back();
        if (value->node() && !m_values[value->id()])
            follow(*value);
    }
}

bool Liveness::isLive(const Value* value) const
{
    // A carried value is live in all its places or in none, and a plain node keeps all its results.
    if (value->isBlockInput() && ownerOp(*value->node()->block()) == op::While)
        return m_values[value->node()->block()->owner()->output(value->position())->id()];
    if (!value->isBlockInput() && value->node()->blocks().empty())
        return isLive(value->node());
    return m_values[value->id()];
}

void Liveness::keep(const Node& node)
{
    if (m_nodes[node.id()])
        return;
    m_nodes[node.id()] = true;
    const std::vector<Value*>& needed = node.op() == op::While ? node.blocks()[0]->outputs() : node.inputs();
    if (node.op() != op::Call)
        m_pending.insert(m_pending.end(), needed.begin(), needed.end());
    if (const Node* owner = node.block()->owner())
        keep(*owner);
}

void Liveness::follow(const Value& value)
{
    m_values[value.id()] = true;
    const Node* node = value.isBlockInput() ? value.node()->block()->owner() : value.node();
    if (!node)
        return;
    keep(*node);
    const int position = value.position();
    if (node->op() == op::While) {
        m_pending.insert(m_pending.end(),
                         {node->input(position), node->output(position), node->blocks()[1]->outputs()[position]});
    } else if (value.isBlockInput()) {
        m_pending.push_back(node->input(position));
    } else {
        for (const Block* block : node->blocks())
            m_pending.push_back(block->outputs()[position]);
    }
}

void Liveness::sweep(Block& block) const
{
    const auto deadAmong = [&](const std::vector<Value*>& values) {
        std::vector<int> lastFirst;
        for (int position = countOf(values) - 1; position >= 0; --position) {
            if (!isLive(values[position]))
                lastFirst.push_back(position);
        }
        return lastFirst;
    };
    // A copy, as nodes are destroyed on the way.
    for (Node* node : std::vector(block.nodes().rbegin(), block.nodes().rend())) {
        if (!isLive(node)) {
            node->destroy();
            continue;
        }
        const std::vector<int> dead = deadAmong(node->outputs());
        for (Block* inner : node->blocks()) {
            for (const int position : isPredicate(*inner) ? std::vector<int>() : dead)
                inner->replaceOutput(position, block.graph()->missing());
            sweep(*inner);
        }
        for (const int position : dead)
            node->eraseOutput(position);
        for (const int position : node->op() == op::Call ? deadAmong(node->blocks()[0]->inputs()) : std::vector<int>())
            node->blocks()[0]->eraseInput(position);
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
