#include "core/train/Floats.h"

#include "core/base/Error.h"
#include "core/project/FloatMode.h"

namespace backstep {

Project withWeightsInTrainedType(Project project)
{
    const std::optional<FloatMode> mode = floatModeOf(project);
    if (!mode || mode->isAutocast)
        return project;
    const auto isInFloat64 = [](const Value* input) {
        return input->isParameter() && input->stored()->tensor.dtype() == DType::Float64;
    };
    if (isHalf(mode->dtype) && std::ranges::none_of(project.graph->root()->inputs(), isInFloat64))
        return project;
    ConvertedModel converted = convertFloats(project.graph, std::move(project.inputs), FloatMode{heldAs(mode->dtype)});
    project.graph = std::move(converted.graph);
    project.inputs = std::move(converted.inputs);
    return project;
}

std::shared_ptr<const Graph> graphInFloatMode(const Project& project, std::shared_ptr<const Graph> graph,
                                              const NamedTensors& samples, std::vector<std::string>& notices)
{
    const std::optional<FloatMode> mode = floatModeOf(project);
    if (!mode || !isHalf(mode->dtype))
        return graph;
    ConvertedModel converted = convertFloatsButInputs(*graph, samples, *mode);
    std::ranges::move(converted.notices, std::back_inserter(notices));
    return std::move(converted.graph);
}

void adoptFloatMode(std::vector<std::string>& devices, Project& project)
{
    const RunTarget saved = RunTarget::parseSaved(project.device);
    std::optional<RunTarget> first;
    for (std::string& name : devices) {
        const RunTarget target = RunTarget::parse(name).over(saved);
        if (first && first->floats != target.floats)
            fail("the replicas must have one float type, but are {} and {}", first->name(), target.name());
        first = first.value_or(target);
        name = target.device;
    }
    if (first)
        project.device = RunTarget{saved.device, first->floats}.name();
}

} // namespace backstep
