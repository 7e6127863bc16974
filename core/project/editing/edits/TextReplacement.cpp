#include "core/ir/Cloner.h"
#include "core/ir/NameTable.h"
#include "core/ir/Ports.h"
#include "core/ir/Text.h"
#include "core/project/editing/Draft.h"
#include "core/project/editing/Region.h"
#include "core/project/editing/Surgery.h"

#include <unordered_set>

namespace backstep::edits {
namespace {

bool isUnnamed(const std::string& name)
{
    return name.starts_with(provisionalName);
}

Tensor findElidedTensor(const Graph& graph, const std::string& name, DType dtype, DimsRef sizes)
{
    const Value* value = graph.findValue(name);
    if (!value)
        return {};
    const auto fits = [&](const Tensor& tensor) { return tensor.dtype() == dtype && tensor.sizes() == sizes; };
    if (const std::optional<Stored>& stored = value->stored(); stored && fits(stored->tensor))
        return stored->tensor;
    for (const auto& [key, attribute] : value->node()->attributes()) {
        if (const auto* tensor = std::get_if<Tensor>(&attribute); tensor && fits(*tensor))
            return *tensor;
    }
    return {};
}

/// Takes a frame or the whole graph apart, and builds what the text says from the old nodes, as far as they go.
class Rebuilding {
public:
    Rebuilding(Draft& draft, Node* frame)
        : m_draft(draft), m_graph(draft.graph()), m_frame(frame), m_home(frame ? *frame->block() : *m_graph.root())
    {
        if (frame)
            m_old = Region(m_graph, {frame->id()}, Region::Gaps::Left).nodes();
        for (const Block* block : frame ? frame->blocks() : std::vector{&m_home})
            forEachNode(*block, [&](Node& node) { m_old.push_back(&node); });
        m_unclaimed.insert(m_old.begin(), m_old.end());
    }

    Created run(const std::string& text)
    {
        const std::unique_ptr<Graph> written = parse(text);
        const Block& root = *written->root();
        forEachNode(root, [&](const Node& node) { claim(node, m_graph.findNode(node.name())); });
        forEachNode(root, [&](const Node& node) { claimByResult(node); });

        const std::vector<OuterUse> outerUses = releaseResults();
        Node* place = m_frame ? nodeAfter(*m_frame) : m_home.returnNode();
        dismantle();
        if (m_frame) {
            for (const Value* input : root.inputs())
                m_values.map(input, m_graph.findValue(input->name()));
        } else {
            rebuildSignature(*written);
        }
        Created created;
        for (const Node* node : root.nodes())
            created.nodes.push_back(build(*node, *place).id());
        for (const Value* output : root.outputs())
            m_home.registerOutput(m_values.copyOf(output));
        reconnect(outerUses, *written);
        nameTheRest();
        restoreOrder(m_home);
        followNames();
        return m_frame && !created.nodes.empty() ? Created{{mainNodeOf(created)}} : Created();
    }

private:
    /// A reader of the frame's result.
    struct OuterUse {
        Use use;
        std::string name;
        int position = 0;
    };

    static Node* nodeAfter(const Node& node)
    {
        const std::vector<Node*>& nodes = node.block()->nodes();
        const auto next = std::next(std::ranges::find(nodes, &node));
        return next == nodes.end() ? node.block()->returnNode() : *next;
    }

    NodeId mainNodeOf(const Created& created) const
    {
        const auto frame =
            std::ranges::find_if(created.nodes, [&](NodeId id) { return !m_graph.node(id)->blocks().empty(); });
        return frame == created.nodes.end() ? created.nodes.back() : *frame;
    }

    std::unique_ptr<Graph> parse(const std::string& text) const
    {
        ExcerptRules rules{.findElided = std::bind_front(findElidedTensor, std::cref(m_graph)), .leavesUnnamed = true};
        if (m_frame && isWholeGraph(text))
            throw TextError("<text>", 1, 1, "expected the lines of a block, but found a whole graph");
        if (m_frame) {
            rules.mayRead = [&](const std::string& name) {
                const Value* value = m_graph.findValue(name);
                return value && !m_unclaimed.contains(value->node()) && isInScope(*value, *m_frame);
            };
        }
        return parseExcerpt(text, rules);
    }

    void claim(const Node& written, Node* old)
    {
        if (!m_predecessors.contains(&written) && m_unclaimed.erase(old) > 0)
            m_predecessors[&written] = {old->id(), old->op() == written.op() ? old : nullptr};
    }

    void claimByResult(const Node& written)
    {
        for (const Value* output : written.outputs()) {
            if (const Value* namesake = m_graph.findValue(output->name()))
                claim(written, namesake->node());
        }
    }

    std::vector<OuterUse> releaseResults()
    {
        std::vector<OuterUse> uses;
        if (!m_frame)
            return uses;
        m_formerResultCount = m_frame->outputs().size();
        m_formerFrame = m_frame->id();
        for (Value* result : m_frame->outputs()) {
            for (const Use& use : result->uses())
                uses.push_back({use, result->name(), result->position()});
            result->replaceAllUsesWith(m_graph.missing());
        }
        return uses;
    }

    void unwire(Node& node) const
    {
        for (int position = 0; position < countOf(node.inputs()); ++position)
            node.replaceInput(position, m_graph.missing());
    }

    /// Leaves the nodes that are to be used again unattached, unwired and with empty blocks, and frees all names.
    void dismantle()
    {
        if (!m_frame)
            m_home.removeAllOutputs();
        for (auto node = m_old.rbegin(); node != m_old.rend(); ++node) {
            unwire(**node);
            for (const Block* block : (*node)->blocks())
                unwire(*block->returnNode());
            for (Value* value : valuesDefinedBy(**node)) {
                m_formerNames[value->id()] = value->name();
                value->setName(provisionalName);
            }
            (*node)->detach();
        }
        std::unordered_set<const Node*> reused;
        for (const auto& [written, predecessor] : m_predecessors)
            reused.insert(predecessor.reusable);
        for (Node* node : m_old) {
            if (!reused.contains(node))
                node->destroy();
        }
    }

    void rebuildSignature(const Graph& written)
    {
        m_graph.setName(written.name());
        for (int position = countOf(m_home.inputs()) - 1; position >= 0; --position) {
            if (!findModelInput(written, m_home.inputs()[position]->name()))
                m_home.eraseInput(position);
        }
        std::vector<int> order;
        for (const Value* input : written.root()->inputs()) {
            Value* own = findModelInput(m_graph, input->name());
            own = own ? own : m_home.addInput(provisionalName);
            m_values.adopt(input, own);
            own->setStored(input->stored());
            order.push_back(own->position());
        }
        m_home.permuteInputs(order);
    }

    void reshapeLike(Node& node, const Node& written) const
    {
        while (node.inputs().size() > written.inputs().size())
            node.eraseInput(countOf(node.inputs()) - 1);
        while (node.inputs().size() < written.inputs().size())
            node.addInput(m_graph.missing());
        while (node.outputs().size() > written.outputs().size())
            node.eraseOutput(countOf(node.outputs()) - 1);
        while (node.outputs().size() < written.outputs().size())
            node.addOutput();
        for (const auto& [name, attribute] : Attributes(node.attributes()))
            node.removeAttribute(name);
        for (const auto& [name, attribute] : written.attributes())
            node.setAttribute(name, attribute);
    }

    Node& build(const Node& written, Node& place)
    {
        const Predecessor& predecessor = m_predecessors[&written];
        Node& node = predecessor.reusable ? *predecessor.reusable : *m_graph.create(written.op(), {}, {}, 0);
        if (!predecessor.reusable || !isUnnamed(written.name()))
            node.setName(written.name());
        if (predecessor.id)
            m_successors[*predecessor.id] = node.id();
        if (Provenance provenance = written.provenance(); provenance != Provenance()) {
            // The text has a node's line, but not its stack.
            if (provenance.location() == node.provenance().location())
                provenance.stack = node.provenance().stack;
            node.setProvenance(std::move(provenance));
        }
        reshapeLike(node, written);
        node.insertBefore(&place);
        wireLike(node, written);
        const std::vector<Value*> values = valuesDefinedBy(node);
        const std::vector<Value*> writtenValues = valuesDefinedBy(written);
        for (Value* value : values)
            value->setName(provisionalName);
        for (std::size_t index = 0; index < values.size(); ++index)
            m_values.adopt(writtenValues[index], values[index]);
        for (std::size_t index = 0; index < node.blocks().size(); ++index) {
            Node& end = *node.blocks()[index]->returnNode();
            for (const Node* inner : written.blocks()[index]->nodes())
                build(*inner, end);
            wireLike(end, *written.blocks()[index]->returnNode());
        }
        m_built.push_back(&node);
        return node;
    }

    void wireLike(Node& node, const Node& written) const
    {
        for (int position = 0; position < countOf(written.inputs()); ++position)
            node.replaceInput(position, m_values.copyOf(written.input(position)));
    }

    /// By name; or, for a result that was only renamed, by position.
    void reconnect(const std::vector<OuterUse>& uses, const Graph& written) const
    {
        const auto successor = m_successors.find(m_formerFrame);
        const Node* frame = successor == m_successors.end() ? nullptr : m_graph.node(successor->second);
        const bool hasSameResults =
            frame && frame->block() == &m_home && frame->outputs().size() == m_formerResultCount;
        const auto isNew = [&](const Value& result) {
            return std::ranges::none_of(m_formerNames,
                                        [&](const auto& entry) { return entry.second == result.name(); });
        };
        for (const auto& [use, name, position] : uses) {
            const Value* namesake = written.findValue(name);
            if (namesake && namesake->node()->block() == written.root())
                use.user->replaceInput(use.position, m_values.copyOf(namesake));
            else if (hasSameResults && isNew(*frame->output(position)))
                use.user->replaceInput(use.position, frame->output(position));
        }
    }

    /// Last, so that no made-up name takes one that the text has.
    void nameTheRest() const
    {
        for (Node* node : m_built) {
            if (isUnnamed(node->name()))
                node->setName({});
            for (Value* output : node->outputs()) {
                if (isUnnamed(output->name()))
                    output->setName({});
            }
        }
    }

    /// For what kept its name but not its id: a node with another operator, or a carried value in another place.
    void followNames()
    {
        m_draft.reanchor([&](Anchor anchor) {
            if (anchor.kind != Anchor::Kind::Entry) {
                if (const auto successor = m_successors.find(anchor.id); successor != m_successors.end())
                    anchor.id = successor->second;
            } else if (const auto name = m_formerNames.find(anchor.id); name != m_formerNames.end()) {
                const Value* namesake = m_graph.findValue(name->second);
                anchor.id = namesake ? namesake->id() : anchor.id;
            }
            return anchor;
        });
    }

    struct Predecessor {
        std::optional<NodeId> id;
        /// Null if the operator has changed.
        Node* reusable = nullptr;
    };

    Draft& m_draft;
    Graph& m_graph;
    /// Null for the whole graph. After `dismantle` it may be gone.
    Node* m_frame;
    Block& m_home;
    NodeId m_formerFrame = 0;
    std::size_t m_formerResultCount = 0;
    /// Each owner before its contents.
    std::vector<Node*> m_old;
    std::unordered_set<const Node*> m_unclaimed;
    /// By the text's node.
    std::unordered_map<const Node*, Predecessor> m_predecessors;
    std::map<NodeId, NodeId> m_successors;
    std::map<ValueId, std::string> m_formerNames;
    /// From the text's values to ours.
    Cloner m_values{m_graph};
    std::vector<Node*> m_built;
};

} // namespace

Edit replaceText(std::optional<NodeId> frame, std::string text)
{
    return {"Edit as text", [frame, text = std::move(text)](Draft& draft) {
                draft.keepsUnreadConstants = true;
                return Rebuilding(draft, frame ? &requireFrame(draft.graph(), *frame) : nullptr).run(text);
            }};
}

} // namespace backstep::edits
