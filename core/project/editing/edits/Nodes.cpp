#include "core/ir/Cloner.h"
#include "core/ir/Ports.h"
#include "core/ir/Text.h"
#include "core/ops/Operator.h"
#include "core/project/editing/Draft.h"
#include "core/project/editing/Region.h"
#include "core/project/editing/Surgery.h"
#include "core/project/editing/Wiring.h"

namespace backstep::edits {
namespace {

/// Two for a variadic port, which is the fewest that it is good for.
int startingCount(const Port& port)
{
    return port.arity == Port::Arity::Variadic ? 2 : 1;
}

Node& appendOperator(Block& block, const std::string& name)
{
    const Operator* definition = findOperator(name);
    if (!definition)
        fail("there is no operator '{}'", name);
    const Graph& graph = *block.graph();
    std::vector<Value*> inputs;
    // A list usually starts empty.
    for (const Port& port : name == op::List ? std::vector<Port>() : definition->inputs)
        inputs.insert(inputs.end(), startingCount(port),
                      port.arity == Port::Arity::Optional ? graph.none() : graph.missing());
    int outputCount = 0;
    for (const Port& port : definition->outputs)
        outputCount += port.arity == Port::Arity::Optional ? 0 : startingCount(port);
    Attributes attributes;
    for (const AttributeSpec& spec : definition->attributes) {
        if (spec.presence == AttributeSpec::Presence::Required)
            attributes.emplace(spec.name, spec.value);
    }
    return *block.append(name, inputs, std::move(attributes), outputCount);
}

/// What is to be read in place of `result` once its node is gone.
Value* bypassFor(const Value& result)
{
    const Node& node = *result.node();
    if (node.op() == op::While)
        return node.input(result.position());
    Value* missing = node.graph()->missing();
    if (node.op() == op::If || result.position() > 0)
        return missing;
    std::vector<Value*> operands(node.inputs().begin() + firstDataPosition(node), node.inputs().end());
    std::erase_if(operands, [](const Value* operand) { return !operand->node(); });
    std::ranges::stable_partition(operands,
                                  [](const Value* operand) { return !operand->literal() && !operand->isParameter(); });
    return operands.empty() ? missing : operands.front();
}

/// Lists the copies, without the constants that others among them read.
Created createdCopies(const std::vector<Node*>& copies)
{
    Created created;
    for (const Node* copy : copies) {
        if (!isConstant(*copy) || copy->output()->uses().empty())
            created.nodes.push_back(copy->id());
    }
    return created;
}

Created duplicateNodes(Draft& draft, const Nodes& nodes)
{
    constexpr double offset = 24;
    const Region region(draft.graph(), nodes, Region::Gaps::Left);
    Cloner cloner(draft.graph());
    for (Value* read : region.reads())
        cloner.map(read, read);
    auto& positions = draft.project.arrangement.positions;
    std::vector<Node*> copies;
    for (const Node* node : region.nodes()) {
        copies.push_back(region.block().appendNode(cloner.clone(*node)));
        if (const auto found = positions.find({Anchor::Kind::Node, node->id()}); found != positions.end())
            positions[{Anchor::Kind::Node, copies.back()->id()}] = {found->second.x + offset, found->second.y + offset};
    }
    return createdCopies(copies);
}

/// Whether a new node in `block` could read it.
bool isReadableIn(const Value& value, const Block& block)
{
    const Node* reader = ancestorIn(*value.node()->block(), *block.returnNode());
    if (!reader)
        return isResidualFor(value, *block.returnNode());
    return isHidden(*reader) || !upstreamOf(*value.node()).contains(reader);
}

void resolvePastedInput(const Value& input, const Block& block, Cloner& cloner)
{
    Graph& graph = *block.graph();
    Value* namesake = graph.findValue(input.name());
    // Another model's weights are not these, whatever they are called.
    const bool isOtherWeight = namesake && input.stored() &&
                               !(namesake->stored() && sameBits(namesake->stored()->tensor, input.stored()->tensor));
    if (namesake && !isOtherWeight) {
        cloner.map(&input, isReadableIn(*namesake, block) ? namesake : graph.missing());
        return;
    }
    Value* added = graph.root()->addInput();
    cloner.adopt(&input, added);
    added->setStored(input.stored());
}

Created pasteText(Draft& draft, BlockId blockId, const std::string& text)
{
    Block& block = draft.block(blockId);
    const auto pasted = parseExcerpt(text, {.mayRead = [](const std::string&) { return true; }});
    if (pasted->root()->nodes().empty())
        fail("there are no nodes to paste");
    Cloner cloner(draft.graph());
    for (const Value* input : pasted->root()->inputs())
        resolvePastedInput(*input, block, cloner);
    std::vector<Node*> copies;
    for (const Node* node : pasted->root()->nodes())
        copies.push_back(block.appendNode(cloner.clone(*node)));
    restoreOrder(block);
    return createdCopies(copies);
}

Created moveNodesToBlock(Draft& draft, const Nodes& nodes, BlockId blockId)
{
    Block& target = draft.block(blockId);
    Region region(draft.graph(), nodes, Region::Gaps::Left);
    if (region.contains(*target.paramNode()))
        fail("a frame cannot go inside itself");
    if (const Value* loss = draft.loss(); loss && region.contains(*loss->node()) && target.owner())
        fail("'{}' is the loss, which cannot be inside a frame", loss->name());
    region.moveTo(target);
    for (const Value* read : region.reads()) {
        if (!isInScope(*read, *target.returnNode()))
            fail("'{}' would be read outside its block", read->name());
    }
    for (const Value* result : region.results()) {
        if (!std::ranges::all_of(result->uses(), [&](const Use& use) { return isInScope(*result, *use.user); }))
            fail("'{}' would be read outside its block", result->name());
    }
    restoreOrder(target);
    return {};
}

} // namespace

Edit addNode(BlockId block, std::string op)
{
    if (op == op::While)
        return addWhile(block);
    if (op == op::If)
        return addIf(block);
    if (op == op::Call)
        return addCall(block);
    if (op == op::CustomGradient)
        return addCustomGradient(block);
    std::string label = "Add " + op;
    return {std::move(label),
            [block, op = std::move(op)](Draft& draft) { return createdNode(appendOperator(draft.block(block), op)); }};
}

Edit addConstant(BlockId block, Tensor value)
{
    return {"Add a constant", [block, value = std::move(value)](Draft& draft) {
                return createdNode(*insertConstant(*draft.block(block).returnNode(), value)->node());
            }};
}

Edit addInput(std::string name, Type type)
{
    return {"Add an input", [name = std::move(name), type = std::move(type)](Draft& draft) {
                Value* input = draft.graph().root()->addInput(name);
                input->setType(type);
                return Created{.values = {input->id()}};
            }};
}

Edit addParameter(std::string name, Tensor value)
{
    return {"Add a parameter", [name = std::move(name), value = std::move(value)](Draft& draft) {
                Value* parameter = draft.graph().root()->addInput(name.empty() ? "parameter" : name);
                parameter->setType(Type::tensor(value.dtype(), value.sizes()));
                parameter->setStored(Stored{value, true});
                return Created{.values = {parameter->id()}};
            }};
}

Edit remove(Nodes nodes)
{
    std::string label = "Delete " + countedNodes(nodes);
    return {std::move(label), [nodes = std::move(nodes)](Draft& draft) {
                destroyNodes(outermostNodes(draft.graph(), nodes));
                return Created();
            }};
}

Edit removeAndHeal(Nodes nodes)
{
    std::string label = "Delete " + countedNodes(nodes);
    return {std::move(label), [nodes = std::move(nodes)](Draft& draft) {
                const std::vector<Node*> going = outermostNodes(draft.graph(), nodes);
                for (const Node* node : going) {
                    for (Value* result : node->outputs()) {
                        Value* bypass = bypassFor(*result);
                        if (result == draft.loss() && bypass->node())
                            draft.project.options.loss = bypass->name();
                        result->replaceAllUsesWith(bypass);
                    }
                }
                destroyNodes(going);
                return Created();
            }};
}

Edit duplicate(Nodes nodes)
{
    std::string label = "Duplicate " + countedNodes(nodes);
    return {std::move(label), [nodes = std::move(nodes)](Draft& draft) { return duplicateNodes(draft, nodes); }};
}

Edit paste(BlockId block, std::string text)
{
    return {"Paste", [block, text = std::move(text)](Draft& draft) { return pasteText(draft, block, text); }};
}

Edit moveToBlock(Nodes nodes, BlockId block)
{
    std::string label = "Move " + countedNodes(nodes);
    return {std::move(label),
            [block, nodes = std::move(nodes)](Draft& draft) { return moveNodesToBlock(draft, nodes, block); }};
}

} // namespace backstep::edits
