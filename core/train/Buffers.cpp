#include "core/train/Buffers.h"

#include "core/base/Error.h"
#include "core/ops/BeyondOnnx.h"
#include "core/ops/Updates.h"
#include "core/train/Parameters.h"
#include "core/train/UpdatePaths.h"

#include <set>

namespace backstep {
namespace {

std::string textAttribute(const Node& node, std::string_view name)
{
    const auto found = node.attributes().find(name);
    const auto* text = found == node.attributes().end() ? nullptr : std::get_if<std::string>(&found->second);
    return text ? *text : std::string();
}

void requireFollowedWrites(const Graph& graph, const TrainingOptions& options)
{
    forEachNode(*graph.root(), [&](const Node& node) {
        if (node.op() != op::Update || !node.attributes().contains(unsupportedAttribute))
            return;
        const Value* parameter = node.inputs().empty() ? nullptr : parameterBehind(node.input(0));
        const std::string path = parameter ? parameter->name() : textAttribute(node, op::updatedAttribute);
        if (std::ranges::none_of(options.frozen, [&](const std::string& glob) { return coversKeyPath(glob, path); }))
            fail("the forward pass changes {0}, and training cannot follow that: {1}. To start every step from its "
                 "saved "
                 "value, give --freeze {0}, or delete the node {2}",
                 path, textAttribute(node, unsupportedAttribute), node.name());
    });
}

/// As in PyTorch, the buffers of a frozen module go on changing. They stay only for a glob that names nothing else.
void leaveOutFrozen(std::vector<Value*>& written, const Graph& graph, const TrainingOptions& options)
{
    const std::set<const Value*> all(written.begin(), written.end());
    for (const std::string& glob : options.frozen) {
        const auto isCovered = [&](const Value* input) {
            return input->isParameter() && coversKeyPath(glob, input->name());
        };
        if (std::ranges::all_of(graph.root()->inputs(),
                                [&](const Value* input) { return !isCovered(input) || all.contains(input); }))
            std::erase_if(written, isCovered);
    }
}

/// A graph that normalises by the batch, and whose file did not say where the statistics go.
void noticeStrandedStatistics(const Graph& graph, std::vector<std::string>& notices)
{
    for (const Value* input : graph.root()->inputs()) {
        const std::string& name = input->name();
        if (input->isParameter() && input->uses().empty() &&
            (name.ends_with("running_mean") || name.ends_with("moving_mean"))) {
            notices.push_back(
                fmt::format("nothing in this graph reads or updates running statistics such as {}; if the "
                            "model uses them, train from the framework's own file",
                            name));
            return;
        }
    }
}

} // namespace

Buffers::Buffers(const Project& project, const TrainingOptions& options, std::vector<std::string>& notices)
{
    const std::shared_ptr<Graph> graph = project.graph->clone();
    requireFollowedWrites(*graph, options);
    noticeStrandedStatistics(*graph, notices);
    std::vector<Value*> written = writtenParameters(*graph);
    leaveOutFrozen(written, *graph, options);
    for (const Value* parameter : written) {
        const Tensor* given = findTensor(project.inputs, parameter->name());
        m_contents.push_back({parameter->name(), given ? *given : parameter->stored()->tensor});
    }
    // The loss is the first output, so a graph without one must stay so.
    if (!written.empty() && graph->root()->outputs().empty() && project.options.loss.empty())
        fail("there is no output to be the loss");
    const std::vector<Value*> outputs = addOutputsForWrites(*graph, written);
    m_outputs.assign(outputs.begin(), outputs.end());
    m_graph = graph;
}

NamedTensors Buffers::next(ArrayRef<Tensor> results) const
{
    NamedTensors contents = m_contents;
    for (std::size_t index = 0; index < contents.size(); ++index) {
        auto& [name, tensor] = contents[index];
        const Tensor& result = results[index];
        if (result.sizes() != tensor.sizes() || isFloat(result.dtype()) != isFloat(tensor.dtype()))
            fail(
                "the forward pass turns {0} from {1} into {2}, and a buffer that changes its type is not supported. To "
                "start every step from its saved value, give --freeze {0}",
                name, formatType(tensor.dtype(), tensor.sizes()), formatType(result.dtype(), result.sizes()));
        tensor = result.converted(tensor.dtype()).contiguous();
    }
    return contents;
}

std::vector<std::string> changedAttributes(const Graph& graph)
{
    std::vector<std::string> paths;
    forEachNode(*graph.root(), [&](const Node& node) {
        if (node.op() == op::Update && node.attributes().contains(op::updatedAttribute))
            paths.push_back(textAttribute(node, op::updatedAttribute));
    });
    return paths;
}

} // namespace backstep
