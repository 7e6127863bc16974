#include "core/project/editing/Excerpts.h"

#include "core/ir/Cloner.h"
#include "core/ir/Text.h"
#include "core/project/editing/Draft.h"
#include "core/project/editing/Region.h"

namespace backstep {
namespace {

/// `types` are by value id, and may be empty.
std::unique_ptr<Graph> graphOfRegion(const Region& region, const std::string& name, const std::vector<Type>& types)
{
    auto graph = std::make_unique<Graph>(name);
    Block& root = *graph->root();
    Cloner cloner(*graph);
    std::vector<const Node*> constants;
    for (const Value* read : region.reads()) {
        if (read->literal()) {
            constants.push_back(read->node());
            continue;
        }
        Value* input = root.addInput();
        cloner.adopt(read, input);
        input->setStored(read->stored());
        if (!types.empty() && read->node() != read->node()->graph()->root()->paramNode())
            input->setType({types[read->id()].kind, types[read->id()].dtype, types[read->id()].shape});
    }
    for (const Node* node : constants)
        root.appendNode(cloner.clone(*node));
    for (const Node* node : region.nodes())
        root.appendNode(cloner.clone(*node));
    for (const Value* result : region.results())
        root.registerOutput(cloner.copyOf(result));
    return graph;
}

} // namespace

std::string copyAsText(const Graph& graph, const std::vector<NodeId>& nodes)
{
    return printGraph(*graphOfRegion(Region(graph, nodes, Region::Gaps::Left), graph.name(), {}));
}

Project extractModel(const Project& project, const std::vector<NodeId>& nodes)
{
    const Graph& whole = *project.graph;
    auto part =
        graphOfRegion(Region(whole, nodes, Region::Gaps::Filled), whole.name() + "_part", inferredTypes(project));
    forEachNode(*part->root(), [&](const Node& node) {
        const auto source = whole.sources().find(node.provenance().file);
        if (source != whole.sources().end() && !part->sources().contains(source->first))
            part->setSource(source->first, source->second);
    });
    Project extracted{std::move(part), project.inputs, project.options, project.device};
    std::erase_if(extracted.inputs, [&](const NamedTensor& input) { return !extracted.graph->findValue(input.name); });
    extracted.options.loss.clear();
    extracted.options.withRespectTo.reset();
    return extracted;
}

std::string editableText(const Graph& graph, std::optional<NodeId> frame)
{
    const PrintOptions options{.elideAbove = 32, .isTerse = true};
    if (!frame)
        return printGraph(graph, options);
    const Region withConstants(graph, {requireFrame(graph, *frame).id()}, Region::Gaps::Left);
    std::string text;
    for (const Node* node : withConstants.nodes())
        text += printNode(*node, options);
    return text;
}

} // namespace backstep
