#include "core/formats/rolling/Rewrite.h"

#include "core/ir/Cloner.h"
#include "core/ops/Operator.h"

#include <ranges>

namespace backstep::rolling {
namespace {

bool makesList(std::string_view name)
{
    return name == op::List || name == op::ListInsert || name == op::ListErase || name == op::ListSplit;
}

} // namespace

Node* Rewrite::waiting(NodeId id) const
{
    Node* node = graph.node(id);
    return node && !node->block() && !isDead(*node) ? node : nullptr;
}

bool Rewrite::isLive(const Use& use) const
{
    const auto dropped = droppedOperands.find(use.user->id());
    return !isDead(*use.user) && (dropped == droppedOperands.end() || !dropped->second[use.position]);
}

void Rewrite::kill(const Node& node)
{
    dead.resize(graph.nodeIdLimit());
    dead[node.id()] = true;
    for (const Value* input : node.inputs())
        release(*input);
    for (const Block* block : node.blocks()) {
        for (const Node* inner : block->nodes())
            kill(*inner);
        kill(*block->returnNode());
    }
}

void Rewrite::release(const Value& operand)
{
    if (operand.literal())
        releasedConstants.insert(operand.node()->id());
}

void Rewrite::replace(Node& node, Node& successor)
{
    const std::string name = node.name();
    node.setName("replaced");
    successor.setName(name);
    nodeLog.merge(node.id(), successor.id());
    valueLog.merge(node.output()->id(), successor.output()->id());
    passName(*node.output(), *successor.output());
    successor.output()->setType(node.output()->type());
    if (std::string variable = variableOf(*node.output()); !variable.empty())
        variables[successor.output()->id()] = std::move(variable);
    node.output()->replaceAllUsesWith(successor.output());
    kill(node);
}

std::string Rewrite::variableOf(const Value& value) const
{
    for (const auto* names : {&variables, &source.variables}) {
        if (const auto found = names->find(value.id()); found != names->end())
            return found->second;
    }
    return {};
}

void Rewrite::finish(const Sequence& sequence, Block& block) const
{
    for (const NodeId id : sequence | std::views::reverse) {
        Node* node = graph.node(id);
        if (node && !node->block() &&
            (isDead(*node) || (releasedConstants.contains(id) && node->output()->uses().empty())))
            node->destroy();
    }
    for (const NodeId id : sequence) {
        if (Node* node = waiting(id))
            block.appendNode(node);
    }
}

void passName(Value& value, Value& successor)
{
    const std::string name = value.name();
    value.setName(name + ".in_loop");
    nameAsSpelt(successor, name);
}

bool holdsList(const Value& value)
{
    const Node* node = value.node();
    if (value.type().kind != Type::Kind::Unknown || !node || value.isBlockInput())
        return value.type().kind == Type::Kind::List;
    if (node->blocks().empty())
        return makesList(node->op());
    return holdsList(*node->blocks()[node->op() == op::While ? 1 : 0]->outputs()[value.position()]);
}

Appender::Appender(Block& block, Provenance provenance)
    : m_graph(block.graph()), m_block(&block), m_provenance(std::move(provenance))
{
}

Appender::Appender(Graph& graph, Sequence& sequence, Provenance provenance)
    : m_graph(&graph), m_sequence(&sequence), m_provenance(std::move(provenance))
{
}

Node* Appender::node(std::string_view op, ArrayRef<Value*> inputs, Attributes attributes, int outputCount) const
{
    Node* made = m_graph->create(op, inputs, std::move(attributes), outputCount);
    made->setProvenance(m_provenance);
    if (makesList(op))
        made->output()->setType(Type::listOf({}));
    if (m_block)
        m_block->appendNode(made);
    else
        m_sequence->push_back(made->id());
    return made;
}

Value* Appender::add(std::string_view op, ArrayRef<Value*> inputs, Attributes attributes) const
{
    return node(op, inputs, std::move(attributes))->output();
}

Value* Appender::constant(Tensor tensor) const
{
    return add(op::Constant, {}, {{"value", std::move(tensor)}});
}

} // namespace backstep::rolling
