#include "core/train/Data.h"

#include "core/base/Error.h"
#include "core/formats/arrays/Arrays.h"
#include "core/formats/arrays/Tables.h"

namespace backstep {
namespace {

std::vector<TableInput> tableInputsOf(const Project& project)
{
    std::vector<TableInput> inputs;
    for (const Value* input : project.graph->root()->inputs()) {
        if (input->isParameter() || input->type().kind == Type::Kind::List)
            continue;
        TableInput& entry = inputs.emplace_back(TableInput{input->name(), input->type()});
        // The data has more rows than one batch.
        if (entry.type.shape && !entry.type.shape->empty())
            entry.type.shape->front() = {};
        if (const Tensor* given = findTensor(project.inputs, input->name()))
            entry.fallback = *given;
        else if (input->stored())
            entry.fallback = input->stored()->tensor;
    }
    return inputs;
}

} // namespace

NamedTensors readTrainingData(const std::string& file, const Project& project, std::vector<std::string>& notices)
{
    if (!isTableFile(file)) {
        NamedTensors arrays = readArrays(file);
        if (arrays.empty())
            fail("{} holds no array", file);
        return arrays;
    }
    const std::vector<TableInput> inputs = tableInputsOf(project);
    TableValues values = readColumns(file, inputs);
    notices.insert(notices.end(), values.notices.begin(), values.notices.end());
    if (values.complaint.empty())
        return std::move(values.tensors);
    const auto isLeftOut = [&](const TableInput& input) {
        return !input.fallback.defined() && !findTensor(values.tensors, input.name);
    };
    if (values.tensors.empty() || std::ranges::any_of(inputs, isLeftOut))
        fail("{}; the inputs are {}", values.complaint, listOfInputs(*project.graph));
    notices.push_back(values.complaint + ", so that is left unused");
    return std::move(values.tensors);
}

std::string listOfInputs(const Graph& graph)
{
    std::string names;
    for (const Value* input : graph.root()->inputs()) {
        if (!input->isParameter())
            names += (names.empty() ? "" : ", ") + input->name();
    }
    return names.empty() ? "none" : names;
}

} // namespace backstep
