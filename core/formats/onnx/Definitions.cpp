#include "core/formats/onnx/Definitions.h"

#include "core/base/Error.h"

#include <queue>
#include <set>

namespace backstep::onnx {
namespace {

using NameSet = std::set<std::string_view>;

NameSet namesReadBy(const NodeDef& node);

NameSet namesCapturedBy(const GraphDef& graph)
{
    NameSet names;
    for (const NodeDef& node : graph.nodes)
        names.merge(namesReadBy(node));
    for (const ValueDef& output : graph.outputs)
        names.insert(output.name);

    for (const ValueDef& input : graph.inputs)
        names.erase(input.name);
    for (const NamedTensor& initializer : graph.initializers)
        names.erase(initializer.name);
    for (const NodeDef& node : graph.nodes) {
        for (const std::string& output : node.outputs)
            names.erase(output);
    }
    return names;
}

NameSet namesReadBy(const NodeDef& node)
{
    NameSet names(node.inputs.begin(), node.inputs.end());
    for (const GraphDef* subgraph : subgraphsOf(node))
        names.merge(namesCapturedBy(*subgraph));
    return names;
}

std::map<std::string_view, int> producersIn(const GraphDef& graph)
{
    NameSet given;
    for (const ValueDef& input : graph.inputs) {
        if (!given.insert(input.name).second)
            fail("two inputs are named '{}'", input.name);
    }
    for (const NamedTensor& initializer : graph.initializers)
        given.insert(initializer.name);

    std::map<std::string_view, int> producers;
    for (int index = 0; index < countOf(graph.nodes); ++index) {
        for (const std::string& output : graph.nodes[index].outputs) {
            if (!output.empty() && (given.contains(output) || !producers.emplace(output, index).second))
                fail("{}: '{}' is defined twice", describe(graph.nodes[index]), output);
        }
    }
    return producers;
}

} // namespace

std::vector<const GraphDef*> subgraphsOf(const NodeDef& node)
{
    std::vector<const GraphDef*> subgraphs;
    for (const auto& [name, attribute] : node.attributes) {
        if (const auto* subgraph = std::get_if<std::shared_ptr<const GraphDef>>(&attribute))
            subgraphs.push_back(subgraph->get());
    }
    return subgraphs;
}

std::string describe(const NodeDef& node)
{
    if (node.name.empty() && !node.outputs.empty())
        return fmt::format("the {} node that gives '{}'", node.op, node.outputs.front());
    return fmt::format("node '{}' ({})", node.name, node.op);
}

void sortNodes(GraphDef& graph)
{
    const auto producers = producersIn(graph);
    std::vector<std::vector<int>> readers(graph.nodes.size());
    std::vector<int> waitingFor(graph.nodes.size(), 0);
    std::priority_queue<int, std::vector<int>, std::greater<>> ready;
    for (int index = 0; index < countOf(graph.nodes); ++index) {
        for (const std::string_view name : namesReadBy(graph.nodes[index])) {
            if (const auto producer = producers.find(name); producer != producers.end()) {
                readers[producer->second].push_back(index);
                ++waitingFor[index];
            }
        }
        if (waitingFor[index] == 0)
            ready.push(index);
    }

    std::vector<NodeDef> sorted;
    while (!ready.empty()) {
        const int index = ready.top();
        ready.pop();
        sorted.push_back(std::move(graph.nodes[index]));
        for (const int reader : readers[index]) {
            if (--waitingFor[reader] == 0)
                ready.push(reader);
        }
    }
    for (int index = 0; index < countOf(waitingFor); ++index) {
        if (waitingFor[index] > 0)
            fail("{} depends on a cycle of nodes", describe(graph.nodes[index]));
    }
    graph.nodes = std::move(sorted);
}

} // namespace backstep::onnx
