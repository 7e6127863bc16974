#include "core/ir/Lint.h"

#include "core/ir/Ports.h"

#include <fmt/core.h>

#include <unordered_set>

namespace backstep {
namespace {

class Linter {
public:
    explicit Linter(const Graph& graph) : m_graph(graph) {}

    std::vector<Problem> run()
    {
        collectUses();
        checkBlock(*m_graph.root(), nullptr);
        for (NodeId id = 0; id < m_graph.nodeIdLimit(); ++id) {
            const Node* node = m_graph.node(id);
            if (node && !m_visited.contains(node))
                report(*node, "is in no block of the graph");
        }
        return std::move(m_problems);
    }

private:
    void report(const Node& node, std::string_view complaint)
    {
        m_problems.push_back({node.id(), fmt::format("'{}' {}", node.name(), complaint)});
    }

    /// Checks that each use is an input, and notes it so that each input can be checked to be a use.
    void collectUses()
    {
        m_listedUses.resize(m_graph.nodeIdLimit());
        for (ValueId id = 0; id < m_graph.valueIdLimit(); ++id) {
            const Value* value = m_graph.value(id);
            if (!value)
                continue;
            for (const auto& [user, position] : value->uses()) {
                if (position < 0 || position >= countOf(user->inputs()) || user->input(position) != value)
                    report(*user, fmt::format("is listed as a user of '{}', but does not read it", value->name()));
                else
                    m_listedUses[user->id()].push_back(position);
            }
        }
    }

    void checkBlock(const Block& block, const Node* owner)
    {
        if (block.owner() != owner)
            report(owner ? *owner : *block.paramNode(), "has a block that names another owner");
        checkNode(*block.paramNode(), block);
        for (Node* node : block.nodes())
            checkNode(*node, block);
        checkNode(*block.returnNode(), block);
        m_inScope.erase(block.paramNode());
        for (const Node* node : block.nodes())
            m_inScope.erase(node);
    }

    void checkNode(Node& node, const Block& block)
    {
        if (node.block() != &block)
            report(node, "is listed in a block that is not its own");
        if (!m_visited.insert(&node).second) {
            report(node, "is listed more than once");
            return;
        }
        if (m_graph.node(node.id()) != &node) {
            report(node, "does not own its id");
            return;
        }
        if (m_graph.findNode(node.name()) != &node)
            report(node, "does not own its name");
        checkInputs(node);
        checkSignature(node);
        for (const Block* nested : node.blocks())
            checkBlock(*nested, &node);
        checkOutputs(node);
        m_inScope.insert(&node);
    }

    void checkInputs(const Node& node)
    {
        std::vector<int> listings(node.inputs().size());
        for (const int position : m_listedUses[node.id()])
            ++listings[position];
        for (int position = 0; position < countOf(node.inputs()); ++position) {
            const Value& input = *node.input(position);
            if (listings[position] != 1)
                report(node, fmt::format("reads '{}', but is not listed once among its uses", input.name()));
            if (!input.node() || m_inScope.contains(input.node()) || isResidualFor(input, node))
                continue;
            const Block* home = input.node()->block();
            const bool isLater = home && ancestorIn(*home, node);
            report(node, fmt::format("reads '{}' {}", input.name(), isLater ? "before it is defined" : "out of scope"));
        }
    }

    void checkOutputs(const Node& node)
    {
        for (int position = 0; position < countOf(node.outputs()); ++position) {
            const Value& output = *node.output(position);
            if (output.node() != &node || output.position() != position)
                report(node, fmt::format("has the output '{}', which names another node or position", output.name()));
            if (m_graph.value(output.id()) != &output || m_graph.findValue(output.name()) != &output)
                report(node, fmt::format("has the output '{}', which does not own its id or name", output.name()));
            if (output.stored() && &node != m_graph.root()->paramNode())
                report(node, fmt::format("stores a tensor in '{}', which is no input of the graph", output.name()));
        }
    }

    void checkSignature(Node& node)
    {
        const FrameKind* kind = findFrameKind(node.op());
        const auto isEven = [](const Ports& ports) {
            return std::ranges::all_of(ports.definers,
                                       [&](Node* each) { return countOf(each->outputs()) == ports.count(); }) &&
                   std::ranges::all_of(ports.users,
                                       [&](Node* each) { return countOf(each->inputs()) == ports.count(); });
        };
        if (node.blocks().size() != (kind ? kind->blocks.size() : 0) || !std::ranges::all_of(Ports::of(node), isEven) ||
            (kind && kind->condition && holderOf(node, *kind->condition)->inputs().size() != 1))
            report(node, "has blocks that do not match its inputs and outputs");
    }

    const Graph& m_graph;
    std::vector<Problem> m_problems;
    /// By node: the input positions that use lists mention.
    std::vector<std::vector<int>> m_listedUses;
    std::unordered_set<const Node*> m_visited;
    std::unordered_set<const Node*> m_inScope;
};

} // namespace

std::vector<Problem> lint(const Graph& graph)
{
    return Linter(graph).run();
}

} // namespace backstep
