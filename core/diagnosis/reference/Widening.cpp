#include "core/diagnosis/reference/Widening.h"

#include "core/ir/Ports.h"
#include "core/ops/Operator.h"
#include "core/ops/Retype.h"

namespace backstep {
namespace {

std::optional<DType> floatTypeOf(const Value& value, const ValueDTypes& dtypes)
{
    const auto known = dtypes.find(value.id());
    return value.node() && known != dtypes.end() && isFloat(known->second) ? std::optional(known->second)
                                                                           : std::nullopt;
}

/// The cast comes right after the value, so that one outside a loop also adds up its gradient in the new type.
void castUses(Value& value, const std::vector<Use>& uses, DType dtype)
{
    if (uses.empty())
        return;
    Node& definer = *value.node();
    Node* cast = definer.graph()->create("cast", std::vector{&value}, {{"to", std::string(dtypeName(dtype))}});
    cast->setProvenance(uses.front().user->provenance());
    if (value.isBlockInput())
        definer.block()->prependNode(cast);
    else
        cast->insertAfter(&definer);
    for (const Use& use : uses)
        use.user->replaceInput(use.position, cast->output());
}

/// A frame stands for the nodes in it. Lists keep their type, and a node that is wider already stays so.
std::set<NodeId> tensorNodesAmong(const Graph& graph, const std::set<NodeId>& chosen, DType wide,
                                  const ValueDTypes& dtypes)
{
    std::set<NodeId> nodes;
    const auto isWider = [&](const Value* output) {
        return traitsOf(floatTypeOf(*output, dtypes).value_or(wide)).epsilon < traitsOf(wide).epsilon;
    };
    const auto add = [&](const Node& node) {
        if (definitionOf(node).compute && std::ranges::none_of(node.outputs(), isWider))
            nodes.insert(node.id());
    };
    for (const NodeId id : chosen) {
        add(*graph.node(id));
        for (const Block* block : graph.node(id)->blocks())
            forEachNode(*block, add);
    }
    return nodes;
}

/// With all that frames make of them.
std::set<ValueId> passedOn(std::vector<Value*> unvisited)
{
    std::set<ValueId> reached;
    while (!unvisited.empty()) {
        const Value* value = unvisited.back();
        unvisited.pop_back();
        if (!reached.insert(value->id()).second)
            continue;
        for (const Use& use : value->uses())
            std::ranges::copy(valuesDefinedFrom(use), std::back_inserter(unvisited));
    }
    return reached;
}

} // namespace

std::vector<Value*> valuesDefinedFrom(const Use& use)
{
    Node* frame = isHidden(*use.user) ? use.user->block()->owner() : use.user;
    std::vector<Value*> defined;
    if (!frame || frame->op() == op::CustomGradient)
        return defined;
    for (const Ports& ports : Ports::of(*frame)) {
        for (const Node* definer : ports.includesUser(use.user) ? ports.definers : std::vector<Node*>())
            defined.push_back(definer->output(use.position));
    }
    return defined;
}

void widenNodes(Graph& graph, const std::set<NodeId>& chosen, DType wide, const ValueDTypes& dtypes,
                const std::set<ValueId>& wideInputs)
{
    const std::set<NodeId> nodes = tensorNodesAmong(graph, chosen, wide, dtypes);
    std::vector<Value*> results;
    for (const NodeId id : nodes) {
        retypeFloats(*graph.node(id), wide);
        std::ranges::copy_if(graph.node(id)->outputs(), std::back_inserter(results),
                             [&](const Value* output) { return floatTypeOf(*output, dtypes).has_value(); });
    }
    for (const ValueId id : wideInputs)
        results.push_back(graph.value(id));
    const std::set<ValueId> wideValues = passedOn(std::move(results));

    for (const auto& [id, dtype] : dtypes) {
        Value* value = graph.value(id);
        if (!value || !floatTypeOf(*value, dtypes) || traitsOf(dtype).epsilon <= traitsOf(wide).epsilon)
            continue;
        const bool isWide = wideValues.contains(id);
        std::vector<Use> misfits = value->uses();
        std::erase_if(misfits, [&](const Use& use) {
            const std::vector<Value*> defined = valuesDefinedFrom(use);
            const bool takesWide =
                defined.empty() ? nodes.contains(use.user->id()) : wideValues.contains(defined[0]->id());
            return takesWide == isWide || use.user == graph.root()->returnNode();
        });
        if (isWide)
            retypeFloats(*value, wide);
        castUses(*value, misfits, isWide ? dtype : retypedFloat(dtype, wide));
    }
}

void narrowNodes(Graph& wide, const Graph& original, const std::set<NodeId>& nodes, const ValueDTypes& dtypes)
{
    // Operands come first, while the nodes still read the values that `dtypes` knows.
    for (const NodeId id : nodes) {
        Node& node = *wide.node(id);
        for (const auto& [name, attribute] : Attributes(node.attributes()))
            node.removeAttribute(name);
        for (const auto& [name, attribute] : original.node(id)->attributes())
            node.setAttribute(name, attribute);
        for (int position = 0; position < countOf(node.inputs()); ++position) {
            if (const std::optional<DType> dtype = floatTypeOf(*node.input(position), dtypes))
                castUses(*node.input(position), {{&node, position}}, *dtype);
        }
    }
    for (const NodeId id : nodes) {
        for (Value* output : wide.node(id)->outputs()) {
            if (const std::optional<DType> dtype = floatTypeOf(*output, dtypes)) {
                retypeFloats(*output, realTypeOf(*dtype));
                castUses(*output, std::vector(output->uses()), retypedFloat(*dtype, DType::Float64));
            }
        }
    }
}

} // namespace backstep
