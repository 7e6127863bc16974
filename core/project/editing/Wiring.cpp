#include "core/project/editing/Wiring.h"

#include "core/ir/Ports.h"
#include "core/ops/Operator.h"
#include "core/project/editing/Region.h"

#include <fmt/core.h>

namespace backstep {
namespace {

/// What the registry's port of this name holds.
Type::Kind kindOfPort(const std::vector<Port>& ports, int position)
{
    return position < countOf(ports) && ports[position].name == "list" ? Type::Kind::List : Type::Kind::Tensor;
}

/// Null where the ports take anything.
const Operator* typedOperatorOf(const Node& node)
{
    const Operator* definition = findOperator(node.op());
    return definition && (definition->compute || definition->family == "list") ? definition : nullptr;
}

Type::Kind kindGivenBy(const Value& value)
{
    if (value.node() == value.node()->graph()->root()->paramNode())
        return value.type().kind;
    const Operator* definition = typedOperatorOf(*value.node());
    return definition ? kindOfPort(definition->outputs, value.position()) : Type::Kind::Unknown;
}

Type::Kind kindTakenBy(const Node& node, int position)
{
    if (node.op() == op::If || (isHidden(node) && isPredicate(*node.block())))
        return Type::Kind::Tensor;
    const Operator* definition = typedOperatorOf(node);
    return definition ? kindOfPort(definition->inputs, position) : Type::Kind::Unknown;
}

std::string whyOutOfScope(const Value& value)
{
    const Block& home = *value.node()->block();
    const std::string& frame = home.owner()->name();
    if (isPredicate(home))
        return fmt::format("'{}' exists only in the condition of '{}'", value.name(), frame);
    if (roleOf(home) == BlockRole::Backward)
        return fmt::format("'{}' exists only in the backward block of '{}'", value.name(), frame);
    return fmt::format("'{}' exists only in its block of '{}'; hand it out as {} first", value.name(), frame,
                       ownerOp(home) == op::While ? "a carried value" : "a result");
}

/// `makesCycle` is asked about a producer and a reader of one block.
std::string whyIllegalGiven(const Graph& graph, ValueId valueId, InputPort port,
                            const std::function<bool(const Node&, const Node&)>& makesCycle)
{
    const Value* value = graph.value(valueId);
    const Node* node = graph.node(port.node);
    if (!value || !value->node() || !node)
        return "that is no longer in the graph";
    if (port.position < 0 || port.position >= countOf(node->inputs()) + (takesAnotherInput(*node) ? 1 : 0))
        return isHidden(*node) ? "there is no such port" : fmt::format("'{}' has no more inputs", node->name());
    const Node* reader = ancestorIn(*value->node()->block(), *node);
    if (!reader && !isResidualFor(*value, *node))
        return whyOutOfScope(*value);
    if (reader && makesCycle(*value->node(), *reader)) {
        return fmt::format("'{}' is computed from '{}', so this would be a cycle; a loop's carried value can go round",
                           value->name(), reader->name());
    }
    const Type::Kind given = kindGivenBy(*value);
    const Type::Kind taken = kindTakenBy(*node, port.position);
    if (given == Type::Kind::List && taken == Type::Kind::Tensor)
        return fmt::format("'{}' is a list, and this takes a tensor", value->name());
    if (given == Type::Kind::Tensor && taken == Type::Kind::List)
        return fmt::format("'{}' is a tensor, and this takes a list", value->name());
    return {};
}

} // namespace

std::string whyIllegal(const Graph& graph, ValueId value, InputPort port)
{
    return checkWiresFrom(graph, value)(port);
}

std::function<std::string(InputPort)> checkWiresFrom(const Graph& graph, ValueId value)
{
    const Node* producer = graph.value(value) ? graph.value(value)->node() : nullptr;
    return [&graph, value,
            upstream = producer ? upstreamOf(*producer) : std::unordered_set<const Node*>()](InputPort port) {
        return whyIllegalGiven(graph, value, port,
                               [&](const Node&, const Node& reader) { return upstream.contains(&reader); });
    };
}

std::function<std::string(ValueId)> checkWiresTo(const Graph& graph, InputPort port)
{
    std::unordered_set<const Node*> downstream;
    for (const Node* reader = graph.node(port.node); reader; reader = reader->block()->owner())
        downstream.merge(downstreamOf(*reader));
    return [&graph, port, downstream = std::move(downstream)](ValueId value) {
        return whyIllegalGiven(graph, value, port,
                               [&](const Node& producer, const Node&) { return downstream.contains(&producer); });
    };
}

bool takesAnotherInput(const Node& node)
{
    if (isHidden(node))
        return &node == node.block()->returnNode() && !isPredicate(*node.block());
    const Operator* definition = findOperator(node.op());
    if (!definition)
        return true;
    const std::vector<Port>& ports = definition->inputs;
    return node.inputs().size() < ports.size() || (!ports.empty() && ports.back().arity == Port::Arity::Variadic);
}

int firstDataPosition(const Node& node)
{
    return !node.inputs().empty() && definitionOf(node).roleOf(0) == Port::Role::Control ? 1 : 0;
}

} // namespace backstep
