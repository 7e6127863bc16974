#include "core/train/Data.h"

#include "core/base/Error.h"
#include "core/formats/arrays/Batch.h"
#include "core/formats/arrays/Tables.h"
#include "core/train/DataRefusal.h"

#include <set>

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

NamedTensors readDataArrays(const std::string& file, const Project& project, std::vector<std::string>& notices)
{
    Batch batch = readBatch(file, *project.graph, [&](const Value& input) {
        return !findTensor(project.inputs, input.name()) &&
               (!input.stored() || project.exampleInputs.contains(input.id()));
    });
    const std::string inputs = listOfInputs(*project.graph);
    if (batch.tensors.empty())
        fail("{} has no array that is named after an input; the inputs are {}", file, inputs);
    notices.insert(notices.end(), batch.notices.begin(), batch.notices.end());
    for (const std::string& name : batch.strangers)
        notices.push_back(
            fmt::format("the data's array {} is no input, and is not used; the inputs are {}", name, inputs));
    return std::move(batch.tensors);
}

/// Those of the tensor that an input has when the data leaves it out, or 0.
std::int64_t rowsWithoutData(const Project& project, const Value& input)
{
    const Tensor* tensor = findTensor(project.inputs, input.name());
    if (!tensor && input.stored())
        tensor = &input.stored()->tensor;
    return tensor && tensor->rank() > 0 ? tensor->sizes().front() : 0;
}

} // namespace

NamedTensors readTrainingData(const std::string& file, const Project& project, std::vector<std::string>& notices)
{
    if (!isTableFile(file))
        return readDataArrays(file, project, notices);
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

void requireWholeBatches(const Project& project, const NamedTensors& data, const std::vector<std::string>& constants,
                         std::string_view source)
{
    std::vector<std::string> names;
    std::set<std::int64_t> rowsOfSavedBatch;
    for (const NamedTensor& array : data) {
        names.push_back(array.name);
        rowsOfSavedBatch.insert(rowsWithoutData(project, *project.graph->findValue(array.name)));
    }
    rowsOfSavedBatch.erase(0);
    requireNoneLeftOut(project, names, source);
    for (const Value* input : project.graph->root()->inputs()) {
        if (!input->isParameter() && !findTensor(data, input->name()) &&
            std::ranges::count(constants, input->name()) == 0 &&
            rowsOfSavedBatch.contains(rowsWithoutData(project, *input)))
            fail("{0} has no array {1}, and the model's own {1} belongs to the batch that it was saved with. If it is "
                 "the "
                 "same on every step, give it with --input",
                 source, input->name());
    }
}

void requireNoExamples(const Project& project)
{
    for (const Value* input : project.graph->root()->inputs()) {
        if (project.exampleInputs.contains(input->id()) && !findTensor(project.inputs, input->name()))
            throw DataRefusal(
                DataRefusal::Kind::OnlyExamples,
                fmt::format("there is no data, and the model's own {} is only the example that it was exported with",
                            input->name()));
    }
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
