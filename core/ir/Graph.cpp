#include "core/ir/Graph.h"

#include "core/base/Error.h"
#include "core/ir/GraphStorage.h"

#include <unordered_set>

namespace backstep {
namespace {

template <typename T>
T* elementOrNull(const std::vector<std::unique_ptr<T>>& items, int id)
{
    return id >= 0 && id < countOf(items) ? items[id].get() : nullptr;
}

template <typename T>
std::vector<std::unique_ptr<T>> copyEach(const std::vector<std::unique_ptr<T>>& items)
{
    std::vector<std::unique_ptr<T>> copies;
    copies.reserve(items.size());
    for (const auto& item : items)
        copies.push_back(item ? std::make_unique<T>(*item) : nullptr);
    return copies;
}

/// Turns pointers into one graph into pointers to the same things in its clone.
struct Relinker {
    const Graph& clone;
    std::unordered_map<const Block*, Block*> blocks;

    void operator()(Node*& node) const { node = node ? clone.node(node->id()) : nullptr; }
    void operator()(Value*& value) const { value = clone.value(value->id()); }
    void operator()(Block*& block) const { block = block ? blocks.at(block) : nullptr; }
    void operator()(Use& use) const { (*this)(use.user); }
    template <typename T>
    void operator()(std::vector<T>& items) const
    {
        for (T& item : items)
            (*this)(item);
    }
    template <typename... Fields>
    void all(Fields&... fields) const
    {
        ((*this)(fields), ...);
    }
};

} // namespace

Graph::Graph(std::string name) : m_name(std::move(name)), m_storage(std::make_unique<Storage>())
{
    m_storage->graph = this;
    m_root = m_storage->newBlock(nullptr);
    // These two stay out of the table of names, so that a model may use the words.
    m_missing = m_storage->newValue();
    m_missing->m_name = "missing";
    m_none = m_storage->newValue();
    m_none->m_name = "none";
}

Graph::~Graph()
{
    for (const auto& [key, block] : m_storage->blocks) {
        if (block->m_handle)
            block->m_handle->block = nullptr;
    }
}

const DebugInfo& Graph::debugInfo() const
{
    return m_storage->debugInfo;
}

DebugInfo& Graph::debugInfo()
{
    return m_storage->debugInfo;
}

std::unique_ptr<Graph> Graph::clone() const
{
    auto copy = std::make_unique<Graph>(m_name);
    copy->m_sources = m_sources;
    Storage& storage = *copy->m_storage;
    storage = {copy.get(),           copyEach(m_storage->nodes), copyEach(m_storage->values), {},
               m_storage->nodeNames, m_storage->valueNames,      m_storage->debugInfo};
    Relinker relink{*copy};
    for (const auto& [key, original] : m_storage->blocks) {
        Block& block = *(storage.blocks[key] = std::make_unique<Block>(*original));
        block.m_graph = copy.get();
        block.m_handle.reset();
        relink.all(block.m_owner, block.m_param, block.m_return, block.m_nodes);
        relink.blocks[original.get()] = &block;
    }
    for (const auto& node : storage.nodes) {
        if (!node)
            continue;
        node->m_graph = copy.get();
        relink.all(node->m_block, node->m_blocks, node->m_inputs, node->m_outputs);
    }
    for (const auto& value : storage.values) {
        if (!value)
            continue;
        value->m_graph = copy.get();
        relink.all(value->m_node, value->m_uses);
    }
    copy->m_root = relink.blocks.at(m_root);
    copy->m_missing = copy->value(m_missing->id());
    copy->m_none = copy->value(m_none->id());
    return copy;
}

Node* Graph::create(std::string_view op, ArrayRef<Value*> inputs, Attributes attributes, int outputCount)
{
    if (op.empty())
        fail("a node needs an operator");
    if (op == op::If && inputs.size() > 1)
        fail("'if' takes one condition, but got {} inputs", inputs.size());
    for (const Value* input : inputs)
        m_storage->requireOwn(input);

    Node* node = m_storage->newNode(op, op);
    node->m_attributes = std::move(attributes);
    const FrameKind* kind = findFrameKind(op);
    while (kind && node->blocks().size() < kind->blocks.size())
        m_storage->newBlock(node);
    if (kind && kind->condition)
        Storage::rewire(*holderOf(*node, *kind->condition), {m_missing});
    if (kind && op != op::If) {
        for (Value* input : inputs)
            node->addInput(input);
    } else if (!inputs.empty()) {
        Storage::rewire(*node, inputs.vec());
    }
    while (op != op::While && countOf(node->outputs()) < outputCount)
        node->addOutput();
    return node;
}

Node* Graph::node(NodeId id) const
{
    return elementOrNull(m_storage->nodes, id);
}

Value* Graph::value(ValueId id) const
{
    return elementOrNull(m_storage->values, id);
}

Node* Graph::findNode(std::string_view name) const
{
    const NameTable::Holder* holder = m_storage->nodeNames.find(name);
    return holder ? node(holder->id) : nullptr;
}

Value* Graph::findValue(std::string_view name) const
{
    const NameTable::Holder* holder = m_storage->valueNames.find(name);
    return holder ? value(holder->id) : nullptr;
}

int Graph::nodeIdLimit() const
{
    return countOf(m_storage->nodes);
}

int Graph::valueIdLimit() const
{
    return countOf(m_storage->values);
}

void forEachNode(const Block& block, const std::function<void(Node&)>& visit)
{
    for (Node* node : block.nodes()) {
        visit(*node);
        for (const Block* nested : node->blocks())
            forEachNode(*nested, visit);
    }
}

std::vector<Value*> capturesOf(const Node& node)
{
    std::vector<Value*> captures;
    std::unordered_set<const Value*> seen;
    const auto visit = [&](const Node& inner) {
        for (Value* input : inner.inputs()) {
            if (input->node() && seen.insert(input).second)
                captures.push_back(input);
        }
        seen.insert(inner.outputs().begin(), inner.outputs().end());
    };
    const std::function<void(const Node&)> visitBlocks = [&](const Node& owner) {
        for (const Block* block : owner.blocks()) {
            visit(*block->paramNode());
            for (const Node* inner : block->nodes()) {
                visit(*inner);
                visitBlocks(*inner);
            }
            visit(*block->returnNode());
        }
    };
    visitBlocks(node);
    return captures;
}

} // namespace backstep
