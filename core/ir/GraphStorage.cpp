#include "core/ir/GraphStorage.h"

#include "core/base/Error.h"
#include "core/base/Limits.h"

#include <fmt/format.h>

#include <numeric>

namespace backstep {
namespace {

template <typename T>
std::vector<T> reordered(const std::vector<T>& items, ArrayRef<int> order)
{
    std::vector<T> result;
    result.reserve(order.size());
    for (const int position : order)
        result.push_back(items[position]);
    return result;
}

} // namespace

Node* Graph::Storage::newNode(std::string_view op, std::string_view name)
{
    limits::countNode();
    Node* node = nodes.emplace_back(std::make_unique<Node>()).get();
    node->m_graph = graph;
    node->m_id = countOf(nodes) - 1;
    node->m_op = op;
    node->setName(name);
    return node;
}

Value* Graph::Storage::newValue()
{
    Value* value = values.emplace_back(std::make_unique<Value>()).get();
    value->m_graph = graph;
    value->m_id = countOf(values) - 1;
    return value;
}

Block* Graph::Storage::newBlock(Node* owner)
{
    Node* param = newNode("param", "(inputs)");
    Block* block = blocks.emplace(param->id(), std::make_unique<Block>()).first->second.get();
    block->m_graph = graph;
    block->m_owner = owner;
    block->m_param = param;
    block->m_return = newNode("return", "(outputs)");
    block->m_param->m_block = block->m_return->m_block = block;
    if (owner)
        owner->m_blocks.push_back(block);
    return block;
}

void Graph::Storage::release(Node* node)
{
    rewire(*node, {});
    for (Block* block : node->blocks())
        release(block);
    for (Value* output : node->outputs())
        release(output);
    nodeNames.release(node->name());
    nodes[node->id()].reset();
}

void Graph::Storage::release(Value* value)
{
    value->replaceAllUsesWith(graph->missing());
    valueNames.release(value->name());
    values[value->id()].reset();
}

void Graph::Storage::release(Block* block)
{
    const NodeId key = block->paramNode()->id();
    if (block->m_handle)
        block->m_handle->block = nullptr;
    release(block->returnNode());
    for (auto node = block->nodes().rbegin(); node != block->nodes().rend(); ++node)
        release(*node);
    release(block->paramNode());
    blocks.erase(key);
}

void Graph::Storage::requireOwn(const Value* value) const
{
    assert(value);
    if (value->m_graph != graph)
        fail("'{}' belongs to another graph", value->name());
}

void Graph::Storage::attach(Node* node, Block* block, std::ptrdiff_t index) const
{
    if (node->graph() != graph)
        fail("'{}' belongs to another graph", node->name());
    if (node->block())
        fail("'{}' is in a block already", node->name());
    for (const Block* own : node->blocks()) {
        if (ancestorIn(*own, *block->paramNode()))
            fail("'{}' cannot be placed inside itself", node->name());
    }
    block->m_nodes.insert(block->m_nodes.begin() + index, node);
    node->m_block = block;
}

void Graph::Storage::dropUse(Node& user, int position)
{
    // From the back, since the newest use is the likeliest to change.
    std::vector<Use>& uses = user.m_inputs[position]->m_uses;
    const auto found = std::find(uses.rbegin(), uses.rend(), Use{&user, position});
    assert(found != uses.rend());
    uses.erase(std::prev(found.base()));
}

void Graph::Storage::rewire(Node& user, std::vector<Value*> inputs)
{
    const auto unchanged = static_cast<int>(std::ranges::mismatch(inputs, user.m_inputs).in1 - inputs.begin());
    for (int position = countOf(user.m_inputs) - 1; position >= unchanged; --position)
        dropUse(user, position);
    user.m_inputs = std::move(inputs);
    for (int position = unchanged; position < countOf(user.m_inputs); ++position)
        user.m_inputs[position]->m_uses.push_back({&user, position});
}

void Graph::Storage::renumberOutputs(Node& definer, int first)
{
    for (int position = first; position < countOf(definer.m_outputs); ++position)
        definer.m_outputs[position]->m_position = position;
}

void Graph::Storage::insertPort(Ports ports, int position, std::string_view name, Node* namedFirst)
{
    if (position < 0 || position > ports.count())
        fail("position {} is not between 0 and {}", position, ports.count());
    std::ranges::stable_partition(ports.definers, [&](const Node* definer) { return definer == namedFirst; });
    const std::string wanted(name);
    for (Node* definer : ports.definers) {
        Value* value = newValue();
        value->m_node = definer;
        definer->m_outputs.insert(definer->m_outputs.begin() + position, value);
        renumberOutputs(*definer, position);
        value->setName(wanted);
    }
    for (Node* user : ports.users) {
        std::vector<Value*> inputs = user->inputs();
        inputs.insert(inputs.begin() + position, graph->missing());
        rewire(*user, std::move(inputs));
    }
}

void Graph::Storage::erasePorts(const Ports& ports, int first, int last)
{
    if (first < 0 || last > ports.count())
        fail("there is no position {} among {}", first, ports.count());
    for (int position = first; position < last; ++position) {
        ports.requireUnused(position, [&](const Use& use) {
            return ports.includesUser(use.user) && use.position >= first && use.position < last;
        });
    }
    for (Node* user : ports.users) {
        std::vector<Value*> inputs = user->inputs();
        inputs.erase(inputs.begin() + first, inputs.begin() + last);
        rewire(*user, std::move(inputs));
    }
    for (Node* definer : ports.definers) {
        for (int position = first; position < last; ++position)
            release(definer->output(position));
        definer->m_outputs.erase(definer->m_outputs.begin() + first, definer->m_outputs.begin() + last);
        renumberOutputs(*definer, first);
    }
}

void Graph::Storage::permutePorts(const Ports& ports, ArrayRef<int> order)
{
    std::vector<int> positions(ports.count());
    std::iota(positions.begin(), positions.end(), 0);
    if (!std::ranges::is_permutation(order, positions))
        fail("[{}] is no permutation of {} positions", fmt::join(order, ","), ports.count());
    for (Node* user : ports.users)
        rewire(*user, reordered(user->inputs(), order));
    for (Node* definer : ports.definers) {
        definer->m_outputs = reordered(definer->outputs(), order);
        renumberOutputs(*definer, 0);
    }
}

} // namespace backstep
