#include "core/project/editing/Surgery.h"

#include "core/base/Error.h"
#include "core/ir/Cloner.h"
#include "core/ir/NameTable.h"
#include "core/ir/Ports.h"
#include "core/ops/Operator.h"

namespace backstep {
namespace {

/// Depth first, with a stack of its own, since a chain may be as long as the graph.
std::vector<Node*> dependencyOrder(const Block& block)
{
    enum class Visit : std::uint8_t { None, Open, Done };
    std::vector<Visit> visits(block.graph()->nodeIdLimit());
    std::vector<Node*> pending(block.nodes().rbegin(), block.nodes().rend());
    std::vector<Node*> order;
    while (!pending.empty()) {
        Node* node = pending.back();
        Visit& visit = visits[node->id()];
        if (visit != Visit::None) {
            if (std::exchange(visit, Visit::Done) == Visit::Open)
                order.push_back(node);
            pending.pop_back();
            continue;
        }
        visit = Visit::Open;
        for (const Value* read : readsOf(*node)) {
            if (read->isBlockInput() || read->node()->block() != &block)
                continue;
            if (visits[read->node()->id()] == Visit::Open)
                fail("'{}' would depend on itself", read->name());
            pending.push_back(read->node());
        }
    }
    return order;
}

} // namespace

bool isConstant(const Node& node)
{
    return node.op() == op::Constant && node.inputs().empty() && node.outputs().size() == 1;
}

Value* findModelInput(const Graph& graph, std::string_view name)
{
    Value* value = graph.findValue(name);
    return value && value->node() == graph.root()->paramNode() ? value : nullptr;
}

bool isInScope(const Value& value, const Node& reader)
{
    return ancestorIn(*value.node()->block(), reader) != nullptr || isResidualFor(value, reader);
}

std::vector<Value*> readsOf(const Node& node)
{
    std::vector<Value*> reads = node.inputs();
    std::erase_if(reads, [](const Value* value) { return !value->node(); });
    if (!node.blocks().empty())
        std::ranges::copy(capturesOf(node), std::back_inserter(reads));
    return reads;
}

Value* insertNode(Node& place, std::string_view op, ArrayRef<Value*> inputs, Attributes attributes)
{
    Node* node = place.graph()->create(op, inputs, std::move(attributes));
    // So that it does not split the group of its module.
    node->setProvenance({.modulePath = place.provenance().modulePath});
    node->insertBefore(&place);
    return node->output();
}

Value* insertConstant(Node& place, Tensor value)
{
    return insertNode(place, op::Constant, {}, {{"value", std::move(value)}});
}

Value* insertPlaceholder(Node& place, const Type& type)
{
    if (type.kind == Type::Kind::List)
        return insertNode(place, op::List, {});
    return insertConstant(place, Tensor::full(type.dtype.value_or(DType::Float32), type.sizes().value_or(Dims()), 0));
}

void redirect(Value& from, Value& to, const std::function<bool(const Node&)>& isChosen)
{
    for (const Use& use : std::vector(from.uses())) {
        if (isChosen(*use.user))
            use.user->replaceInput(use.position, &to);
    }
}

void handOverName(Value& holder, Value& heir)
{
    const std::string name = holder.name();
    holder.setName(provisionalName);
    nameAsSpelt(heir, name);
    holder.setName(name);
}

void supersede(Value& value, Value& successor)
{
    redirect(value, successor, [&](const Node& user) { return &user != successor.node(); });
    handOverName(value, successor);
    restoreOrder(*value.node()->block());
}

void destroyNodes(const std::vector<Node*>& nodes)
{
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
        for (Value* output : (*node)->outputs())
            output->replaceAllUsesWith((*node)->graph()->missing());
        (*node)->destroy();
    }
}

void restoreOrder(Block& block)
{
    if (const std::vector<Node*> order = dependencyOrder(block); order != block.nodes()) {
        while (!block.nodes().empty())
            block.nodes().back()->detach();
        for (Node* node : order)
            block.appendNode(node);
    }
    if (block.owner())
        restoreOrder(*block.owner()->block());
}

Value& addCarried(Node& loop, Value& initial, std::string_view name)
{
    Block& body = *loop.blocks()[1];
    Value& carried = *body.addInput(name);
    const int position = carried.position();
    loop.blocks()[0]->inputs()[position]->setName(carried.name() + ".test");
    loop.output(position)->setName(carried.name() + ".final");
    loop.replaceInput(position, &initial);
    body.replaceOutput(position, &carried);
    return carried;
}

Value& addTripLimit(Node& loop, std::int64_t trips)
{
    Value& counter = addCarried(loop, *insertConstant(loop, Tensor::scalar(std::int64_t{0})), "i");
    Node& bodyEnd = *loop.blocks()[1]->returnNode();
    Value* one = insertConstant(bodyEnd, Tensor::scalar(std::int64_t{1}));
    bodyEnd.replaceInput(counter.position(), insertNode(bodyEnd, "add", {&counter, one}));

    const Block& predicate = *loop.blocks()[0];
    Value* limit = insertConstant(*predicate.returnNode(), Tensor::scalar(trips));
    return *insertNode(*predicate.returnNode(), "less", {predicate.inputs()[counter.position()], limit});
}

} // namespace backstep
