#include "core/formats/torch/recorded/Scopes.h"

#include "core/base/Error.h"
#include "core/ir/Cloner.h"
#include "core/ops/Recorded.h"

#include <unordered_map>

namespace backstep::recorded {
namespace {

/// The block of a `custom_gradient` that the node lies in, or null. A recording has those in the root block only.
Block* customBlockAround(const Node& node)
{
    Block* block = node.block();
    while (block->owner() && block->owner()->op() != op::CustomGradient)
        block = block->owner()->block();
    return block->owner() ? block : nullptr;
}

/// The nodes of a block at any depth, and the hidden ones that read the blocks' outputs.
std::vector<Node*> readersIn(const Block& block)
{
    std::vector<Node*> readers{block.returnNode()};
    forEachNode(block, [&](Node& node) {
        readers.push_back(&node);
        for (const Block* inner : node.blocks())
            readers.push_back(inner->returnNode());
    });
    return readers;
}

void rewire(const std::vector<Node*>& readers, const std::function<Value*(Node& reader, Value* value)>& replacement)
{
    for (Node* reader : readers) {
        for (int position = 0; position < countOf(reader->inputs()); ++position) {
            Value* value = reader->input(position);
            if (Value* other = value->node() ? replacement(*reader, value) : value; other != value)
                reader->replaceInput(position, other);
        }
    }
}

/// Gives one backward block its own copies of the values that it cannot see.
class Recomputation {
public:
    /// `order` has the position of each node of the root block, by id.
    Recomputation(Context& context, Node& owner, const std::vector<int>& order)
        : m_context(context), m_owner(owner), m_backward(*owner.blocks()[1]), m_order(order)
    {
    }

    void run()
    {
        const std::vector<Node*> nodes = m_backward.nodes();
        const std::vector<Node*> readers = readersIn(m_backward);
        m_first = nodes.empty() ? m_backward.returnNode() : nodes.front();
        // The copies stand at the start of the block, so they count as part of the event that opens it.
        m_context.event = m_context.eventsOfNodes[nodes.empty() ? m_owner.id() : nodes.front()->id()];
        rewire(readers, [&](Node&, Value* value) { return bringIn(value); });
        m_context.claimNewNodes();
    }

private:
    bool isInScope(const Value& value) const
    {
        const Block* custom = customBlockAround(*value.node());
        if (custom && custom->owner() == &m_owner)
            return true;
        if (!custom)
            return value.isBlockInput() || m_order[value.node()->id()] < m_order[m_owner.id()];
        return custom == custom->owner()->blocks()[0] && m_order[custom->owner()->id()] < m_order[m_owner.id()];
    }

    /// What a result or a forward input of a `custom_gradient` passes on, or null for any other value.
    static Value* passedOn(const Value& value)
    {
        const Node* node = value.node();
        if (!value.isBlockInput())
            return node->op() == op::CustomGradient ? node->blocks()[0]->outputs()[value.position()] : nullptr;
        const Node* owner = node->block()->owner();
        if (node->block() != owner->blocks()[0])
            fail("a backward block reads the gradient that another one was given");
        return owner->input(value.position());
    }

    Value* known(Value* value) const
    {
        if (!value->node() || isInScope(*value))
            return value;
        const auto found = m_copies.find(value);
        return found == m_copies.end() ? nullptr : found->second;
    }

    static std::vector<Value*> sourcesOfValue(const Value& value)
    {
        if (Value* passed = passedOn(value))
            return {passed};
        std::vector<Value*> sources = capturesOf(*value.node());
        sources.insert(sources.end(), value.node()->inputs().begin(), value.node()->inputs().end());
        return sources;
    }

    /// With a stack of its own, since the chain may be as long as the program.
    Value* bringIn(Value* wanted)
    {
        std::vector<Value*> pending{wanted};
        while (!pending.empty()) {
            Value* value = pending.back();
            if (known(value)) {
                pending.pop_back();
                continue;
            }
            const std::vector<Value*> sources = sourcesOfValue(*value);
            const std::size_t before = pending.size();
            std::ranges::copy_if(sources, std::back_inserter(pending), [&](Value* source) { return !known(source); });
            if (pending.size() > before)
                continue;
            if (Value* passed = passedOn(*value))
                m_copies[value] = known(passed);
            else
                copy(*value->node(), sources);
        }
        return known(wanted);
    }

    void copy(const Node& node, const std::vector<Value*>& sources)
    {
        Cloner cloner(*m_context.graph);
        for (Value* source : sources)
            cloner.map(source, known(source));
        // In training a copy would draw other numbers than the original, so it can only replay them.
        const Attributes replay{{"operator", "a draw that a hook reads"}, {op::unguardedAttribute, std::int64_t{1}}};
        Node* copied = node.op() == op::RecordedDraw
                           ? m_context.graph->create(op::Replayed, {known(node.input(0))}, replay)
                           : cloner.clone(node);
        copied->setProvenance(node.provenance());
        copied->insertBefore(m_first);
        for (int position = 0; position < countOf(copied->outputs()); ++position)
            m_copies[node.output(position)] = copied->output(position);
    }

    Context& m_context;
    Node& m_owner;
    Block& m_backward;
    const std::vector<int>& m_order;
    Node* m_first = nullptr;
    std::unordered_map<const Value*, Value*> m_copies;
};

void readInputsThroughBlock(const Node& node)
{
    std::unordered_map<const Value*, Value*> inputs;
    for (int position = 0; position < countOf(node.inputs()); ++position)
        inputs.emplace(node.input(position), node.blocks()[0]->inputs()[position]);
    rewire(readersIn(*node.blocks()[0]), [&](Node&, Value* value) {
        const auto found = inputs.find(value);
        return found == inputs.end() ? value : found->second;
    });
}

void giveOutForwardValues(const Graph& graph)
{
    std::unordered_map<const Value*, Value*> given;
    rewire(readersIn(*graph.root()), [&](Node& reader, Value* value) {
        Block* home = customBlockAround(*value->node());
        const Block* readersHome = customBlockAround(reader);
        if (!home || (readersHome && readersHome->owner() == home->owner()))
            return value;
        if (home != home->owner()->blocks()[0])
            fail("the forward pass reads what a backward block has computed");
        Value*& output = given[value];
        if (!output)
            output = home->owner()->output(home->registerOutput(value));
        return output;
    });
}

} // namespace

void bringValuesIntoScope(Context& context)
{
    const Graph& graph = *context.graph;
    context.claimNewNodes();
    std::vector<int> order(graph.nodeIdLimit());
    std::vector<Node*> customs;
    int position = 0;
    for (Node* node : graph.root()->nodes()) {
        order[node->id()] = position++;
        if (node->op() == op::CustomGradient)
            customs.push_back(node);
    }
    for (Node* node : customs)
        Recomputation(context, *node, order).run();
    for (const Node* node : customs)
        readInputsThroughBlock(*node);
    giveOutForwardValues(graph);
}

} // namespace backstep::recorded
