#include "core/base/Files.h"
#include "core/formats/onnx/Exporter.h"
#include "core/ir/Text.h"
#include "core/project/FloatMode.h"
#include "core/project/file/ProjectFile.h"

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
    OnnxExport exported = exportOnnx(*withGivenParameters(project), project.inputs, project.exampleInputs);
    writeFileAtomically(path, exported.bytes, Content::Onnx);
    return std::move(exported.warnings);
}

} // namespace backstep
