#include "core/base/Files.h"
#include "core/formats/importing/Liveness.h"
#include "core/formats/onnx/Exporter.h"
#include "core/ir/Text.h"
#include "core/ops/Recorded.h"
#include "core/project/FloatMode.h"
#include "core/project/file/ProjectFile.h"

#include <ranges>

namespace backstep {
namespace {

/// A model file has no place for inputs, but a parameter that the user replaced is part of the model.
std::unique_ptr<Graph> withGivenParameters(const Project& project)
{
    std::unique_ptr<Graph> graph = project.graph->clone();
    for (const auto& [name, tensor] : project.inputs) {
        Value* input = graph->findValue(name);
        if (std::optional<Stored> stored = input ? input->stored() : std::nullopt; stored && stored->isParameter) {
            stored->tensor = tensor;
            input->setStored(stored);
        }
    }
    return graph;
}

/// ONNX can only hold the step as it went, with nothing to say when it no longer applies. Gives warnings.
std::vector<std::string> settleRecording(Graph& graph)
{
    if (const std::vector<std::string> replayed = replayedOperators(graph); !replayed.empty())
        fail("{} is only replayed from a recording, so ONNX has nothing to compute it with", replayed.front());
    std::vector<Node*> nodes;
    forEachNode(*graph.root(), [&](Node& node) {
        if (node.op() == op::Decision || node.op() == op::RecordedDraw || node.op() == op::ScaledLoss)
            nodes.push_back(&node);
    });
    std::set<std::string> warnings;
    for (Node* node : std::views::reverse(nodes)) {
        if (node->op() == op::Decision && node->outputs().empty()) {
            warnings.insert("Python decided on the values of tensors: the file goes the recorded way for every input");
            node->destroy();
        } else if (node->op() != op::Decision && node->outputs().size() == 1 && !node->inputs().empty()) {
            if (node->op() == op::RecordedDraw)
                warnings.insert("the file holds the recorded random numbers, and draws no others");
            Node* copy = graph.create("identity", {node->input(0)});
            copy->insertBefore(node);
            const std::string name = node->output()->name();
            node->output()->replaceAllUsesWith(copy->output());
            node->destroy();
            copy->output()->setImportedName(name);
        }
    }
    if (!nodes.empty())
        importing::Liveness(graph, importing::isUpdate).sweep(*graph.root());
    return {warnings.begin(), warnings.end()};
}

} // namespace

std::vector<std::string> exportProject(const Project& project, const std::filesystem::path& path)
{
    const std::string extension = lowerCaseExtension(path);
    if (extension == projectExtension) {
        saveProject(project, path);
        return {};
    }
    // A model file has no place for a float mode either, so it is applied.
    if (const std::optional<FloatMode> floats = floatModeOf(project)) {
        ConvertedModel converted = convertFloats(project.graph, project.inputs, floats);
        const Project plain{
            .graph = converted.graph, .inputs = converted.inputs, .exampleInputs = project.exampleInputs};
        std::ranges::move(exportProject(plain, path), std::back_inserter(converted.notices));
        return std::move(converted.notices);
    }
    if (extension == ".bir") {
        writeFileAtomically(path, printGraph(*withGivenParameters(project), {.examples = project.exampleInputs}),
                            Content::GraphText);
        return {};
    }
    if (extension != ".onnx")
        fail("cannot write {}: its name must end in .backstep, .bir or .onnx", path.string());
    const std::unique_ptr<Graph> graph = withGivenParameters(project);
    std::vector<std::string> warnings = settleRecording(*graph);
    OnnxExport exported = exportOnnx(*graph, project.inputs, project.exampleInputs);
    std::ranges::move(exported.warnings, std::back_inserter(warnings));
    writeFileAtomically(path, exported.bytes, Content::Onnx);
    return warnings;
}

} // namespace backstep
