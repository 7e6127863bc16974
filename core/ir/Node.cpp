#include "core/base/Error.h"
#include "core/ir/GraphStorage.h"

#include <unordered_set>

namespace backstep {
namespace {

std::ptrdiff_t indexInBlock(const Node& node)
{
    const std::vector<Node*>& nodes = node.block()->nodes();
    if (&node == node.block()->paramNode())
        return -1;
    if (&node == node.block()->returnNode())
        return std::ssize(nodes);
    return std::find(nodes.rbegin(), nodes.rend(), &node).base() - nodes.begin() - 1;
}

bool readsFrom(const Node& node, const std::unordered_set<const Node*>& producers)
{
    const auto isProduced = [&](const Value* value) { return producers.contains(value->node()); };
    return std::ranges::any_of(node.inputs(), isProduced) || std::ranges::any_of(capturesOf(node), isProduced);
}

/// Reorders `span` so that its last node precedes its first, unless it depends on it.
bool moveLastBeforeFirst(std::span<Node*> span)
{
    std::unordered_set<const Node*> dependants{span.front()};
    for (const Node* node : span.subspan(1)) {
        if (readsFrom(*node, dependants))
            dependants.insert(node);
    }
    if (dependants.contains(span.back()))
        return false;
    std::ranges::stable_partition(span, [&](const Node* node) { return !dependants.contains(node); });
    return true;
}

void requireInput(const Node& node, int position)
{
    if (position < 0 || position >= countOf(node.inputs()))
        fail("'{}' has no input {}", node.name(), position);
}

void requireAttached(const Node& node)
{
    if (!node.block())
        fail("'{}' is in no block", node.name());
}

} // namespace

bool Provenance::operator==(const Provenance& other) const
{
    const StackFrame* left = stack.get();
    const StackFrame* right = other.stack.get();
    for (; left != right; left = left->caller.get(), right = right->caller.get()) {
        if (!left || !right || left->file != right->file || left->line != right->line)
            return false;
    }
    return sourceOp == other.sourceOp && modulePath == other.modulePath && file == other.file && line == other.line;
}

std::string Provenance::location() const
{
    return line > 0 && !file.empty() ? fmt::format("{}:{}", file, line) : file;
}

void Node::setName(std::string_view name)
{
    const std::string wanted(name.empty() ? m_op : name);
    NameTable& names = m_graph->m_storage->nodeNames;
    names.release(m_name);
    m_name = names.claim(wanted, {m_id});
}

void Node::setAttribute(std::string_view name, Attribute value)
{
    m_attributes.insert_or_assign(std::string(name), std::move(value));
}

void Node::removeAttribute(std::string_view name)
{
    m_attributes.erase(std::string(name));
}

void Node::addInput(Value* value)
{
    m_graph->m_storage->requireOwn(value);
    m_graph->m_storage->insertPort(Ports::aroundInputs(*this), countOf(m_inputs));
    replaceInput(countOf(m_inputs) - 1, value);
}

void Node::replaceInput(int position, Value* value)
{
    requireInput(*this, position);
    m_graph->m_storage->requireOwn(value);
    Graph::Storage::dropUse(*this, position);
    m_inputs[position] = value;
    value->m_uses.push_back({this, position});
}

void Node::eraseInput(int position)
{
    m_graph->m_storage->erasePorts(Ports::aroundInputs(*this), position, position + 1);
}

void Node::connect(int position, Value* value)
{
    requireInput(*this, position);
    m_graph->m_storage->requireOwn(value);
    if (const Node* producer = value->node(); producer && !isResidualFor(*value, *this)) {
        const Node* reader = producer->block() ? ancestorIn(*producer->block(), *this) : nullptr;
        if (!reader)
            fail("'{}' is out of scope for '{}'", value->name(), m_name);
        const std::ptrdiff_t first = indexInBlock(*reader);
        const std::ptrdiff_t last = indexInBlock(*producer);
        if (first <= last && !moveLastBeforeFirst(std::span(reader->block()->m_nodes).subspan(first, last - first + 1)))
            fail("connecting '{}' to '{}' would make a cycle", value->name(), m_name);
    }
    replaceInput(position, value);
}

Value* Node::addOutput(std::string_view name)
{
    m_graph->m_storage->insertPort(Ports::aroundOutputs(*this), countOf(m_outputs), name, this);
    return m_outputs.back();
}

void Node::eraseOutput(int position)
{
    m_graph->m_storage->erasePorts(Ports::aroundOutputs(*this), position, position + 1);
}

void Node::insertBefore(Node* other)
{
    requireAttached(*other);
    if (other == other->block()->paramNode())
        fail("nothing comes before the inputs of a block");
    other->graph()->m_storage->attach(this, other->block(), indexInBlock(*other));
}

void Node::insertAfter(Node* other)
{
    requireAttached(*other);
    if (other == other->block()->returnNode())
        fail("nothing comes after the outputs of a block");
    other->graph()->m_storage->attach(this, other->block(), indexInBlock(*other) + 1);
}

void Node::detach()
{
    if (isHidden(*this))
        fail("the inputs and outputs of a block go only with the block");
    requireAttached(*this);
    m_block->m_nodes.erase(m_block->m_nodes.begin() + indexInBlock(*this));
    m_block = nullptr;
}

void Node::destroy()
{
    if (isHidden(*this))
        fail("the inputs and outputs of a block go only with the block");
    for (int position = 0; position < countOf(m_outputs); ++position)
        Ports{{this}, {}}.requireUnused(position, [](const Use&) { return false; });
    if (m_block)
        m_block->m_nodes.erase(m_block->m_nodes.begin() + indexInBlock(*this));
    m_graph->m_storage->release(this);
}

} // namespace backstep
