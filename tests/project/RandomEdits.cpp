#include "tests/project/RandomEdits.h"

#include "core/ir/Ports.h"
#include "core/ops/Operator.h"
#include "core/project/editing/Excerpts.h"

namespace backstep::test {

RandomEdits::RandomEdits(const Graph& graph, std::mt19937& random) : m_graph(graph), m_random(random)
{
    for (NodeId id = 0; id < graph.nodeIdLimit(); ++id) {
        const Node* node = graph.node(id);
        if (!node)
            continue;
        if (!isHidden(*node))
            m_nodes.push_back(id);
        if (!node->blocks().empty())
            m_frames.push_back(id);
        if (node == node->block()->paramNode())
            m_blocks.push_back(id);
        for (const Value* output : node->outputs())
            m_values.push_back(output->id());
        for (int position = 0; position <= countOf(node->inputs()); ++position)
            m_ports.push_back({id, position});
    }
}

edits::Nodes RandomEdits::selection()
{
    edits::Nodes nodes;
    const std::vector<Node*>& neighbours = m_graph.node(among(m_nodes))->block()->nodes();
    for (int count = 1 + below(3); count > 0 && !neighbours.empty(); --count)
        nodes.push_back(among(neighbours)->id());
    return nodes;
}

ValueId RandomEdits::value()
{
    return among(m_values);
}

InputPort RandomEdits::port()
{
    return among(m_ports);
}

Edit RandomEdits::any()
{
    const edits::Nodes nodes = selection();
    const NodeId node = among(m_nodes);
    const BlockId block = among(m_blocks);
    const ValueId someValue = value();
    const InputPort somePort = port();
    const auto frame = m_frames.empty() || below(4) == 0 ? std::nullopt : std::optional(among(m_frames));
    const auto side = below(2) == 0 ? edits::Side::Inputs : edits::Side::Outputs;
    const auto name = among<std::string>({"h", "h.1", "12", "tanh", "tanh.1", "two words", "\"é\"\n", "missing", ""});
    const auto anchor = among<Anchor>({{Anchor::Kind::Node, node},
                                       {Anchor::Kind::Group, node, 1},
                                       {Anchor::Kind::Entry, someValue},
                                       {Anchor::Kind::Exit, somePort.node, somePort.position}});
    const Tensor tensor = parseTensor(among<std::string>({"2.5", "3", "true", "f64[2]{1, nan}", "f32[10,10]{0.5}"}));
    const HandPosition position{below(1000) / 7.0, -1.0 * below(1000)};
    const int from = below(3);
    const int to = below(3);
    const std::string& op = allOperators()[below(countOf(allOperators()))].name;
    return among<Edit>({
        edits::placedAt(edits::addNode(block, op), position),
        edits::addNode(block, to == 0 ? "while" : "if"),
        edits::addCall(block, name),
        edits::addConstant(block, tensor),
        edits::addInput(name, parseType("f32[n,2]")),
        edits::addParameter(name, tensor),
        edits::remove(nodes),
        edits::removeAndHeal(nodes),
        edits::duplicate(nodes),
        edits::paste(block, nodes.empty() ? "" : copyAsText(m_graph, nodes)),
        edits::moveToBlock(nodes, block),
        edits::move({{anchor, position}}),
        edits::connect(someValue, somePort),
        edits::disconnect(somePort),
        edits::followedBy(edits::addNode(block, "tanh"),
                          [=](const Created& made) { return edits::dropOnWire(made.nodes[0], somePort); }),
        edits::setOperand(somePort, tensor),
        edits::setAttribute(node, "axis", std::int64_t{to}),
        edits::setTensor(someValue, tensor),
        edits::renameNode(node, name),
        edits::renameValue(someValue, name),
        edits::setInputType(someValue, parseType("f64[...]")),
        edits::setFrozen(someValue, true),
        edits::wrapInWhile(nodes),
        edits::wrapInIf(nodes),
        edits::wrapInCall(nodes, name),
        edits::wrapInCustomGradient(nodes),
        edits::inlineBlock(block),
        edits::setFloatType(frame, to == 0 ? DType::Float32 : DType::Float64),
        edits::replaceText(frame, editableText(m_graph, frame)),
        edits::replaceText(frame, editableText(m_graph, m_frames.empty() || !frame ? frame : among(m_frames))),
        edits::addPort(block, side, name),
        edits::removePort(block, side, from),
        edits::movePort(block, side, from, to),
        edits::markOutput(someValue),
        edits::markLoss(someValue),
        edits::setInputs({}),
        edits::setRunOptions({.seed = 7}),
    });
}

} // namespace backstep::test
