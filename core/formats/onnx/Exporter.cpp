#include "core/formats/onnx/Exporter.h"

#include "core/base/Error.h"
#include "core/formats/importing/Liveness.h"
#include "core/formats/onnx/export/Blocks.h"
#include "core/formats/onnx/export/ForwardBlocks.h"
#include "core/formats/onnx/export/Roundings.h"
#include "core/formats/onnx/export/Soundness.h"
#include "core/formats/onnx/export/Writer.h"
#include "core/jit/Host.h"
#include "core/ops/Updates.h"
#include "core/runtime/Executable.h"
#include "core/runtime/program/Inference.h"

namespace backstep::onnx {
namespace {

/// The first with every operator that we need, but for two that are easily spelled out.
constexpr std::int64_t exportedOpset = 21;

/// As declared, completed by the dtype and the rank of a sample.
Type interfaceTypeOf(const Value& input, const NamedTensors& samples)
{
    Type type = input.type();
    const Tensor* sample = findTensor(samples, input.name());
    if (!sample && input.stored())
        sample = &input.stored()->tensor;
    if (sample && !type.dtype)
        type.dtype = sample->dtype();
    if (sample && !type.shape)
        type.shape.emplace(sample->rank());
    if (!type.dtype || (!type.shape && type.kind != Type::Kind::List))
        fail("ONNX needs the dtype and the rank of the input '{}': declare its type, or give it a value", input.name());
    return type;
}

/// A tensor for every input that has no stored one, so that ranks can be worked out.
struct Samples {
    NamedTensors tensors;
    /// If so, sizes that do not fit say nothing about the graph.
    bool hasGuesses = false;

    Samples(const Graph& graph, const NamedTensors& given)
    {
        constexpr std::int64_t guessedSize = 2;
        for (const Value* input : graph.root()->inputs()) {
            const Type type = interfaceTypeOf(*input, given);
            if (const Tensor* sample = findTensor(given, input->name())) {
                tensors.push_back({input->name(), sample->converted(*type.dtype)});
            } else if (!input->stored() && type.kind != Type::Kind::List) {
                Dims sizes;
                for (const Dim& dim : *type.shape)
                    sizes.push_back(dim.size.value_or(guessedSize));
                tensors.push_back({input->name(), Tensor::full(*type.dtype, {}, 1).broadcastTo(sizes)});
                hasGuesses = hasGuesses || !type.sizes() || !isFloat(*type.dtype);
            }
        }
    }
};

/// Empty if the run fails.
NamedTensors tryRun(const Graph& graph, const NamedTensors& inputs)
{
    constexpr std::int64_t patience = 100'000;
    try {
        return Executable({std::shared_ptr<const Graph>(), &graph}, requestHost(), {.maxTrips = patience}).run(inputs);
    } catch (const Error&) {
        return {};
    }
}

/// By value id. Where shapes depend on data, it takes a run to learn the ranks of the outputs, or that they do fit.
std::vector<Type> typesOf(const Graph& graph, const NamedTensors& given)
{
    const Samples samples(graph, given);
    Inference inference = inferTypes(graph, samples.tensors, *requestHost());
    for (const Value* input : graph.root()->inputs()) {
        // The sizes of the sample stay, since an operator may have to be traced for them.
        if (const Type declared = interfaceTypeOf(*input, given);
            Form::of(declared) != Form::of(inference.types[input->id()]))
            inference.types[input->id()] = declared;
    }
    const auto lacksRank = [&](const Value* output) { return !inference.types[output->id()].shape; };
    if (inference.problems.empty() && std::ranges::none_of(graph.root()->outputs(), lacksRank))
        return inference.types;

    const NamedTensors results = tryRun(graph, samples.tensors);
    if (results.empty() && !inference.problems.empty() && !samples.hasGuesses)
        refuseNode(*graph.node(inference.problems.front().node), inference.problems.front().message);
    for (const Value* output : graph.root()->outputs()) {
        if (const Tensor* result = findTensor(results, output->name()))
            inference.types[output->id()] = Type::tensor(result->dtype(), result->sizes());
    }
    return inference.types;
}

void refuseComplexValues(const Graph& graph, const std::vector<Type>& types)
{
    const auto holdsComplex = [&](const Value* value) {
        return isComplex(types[value->id()].dtype.value_or(DType::Bool));
    };
    for (const Value* input : graph.root()->inputs()) {
        if (holdsComplex(input))
            fail("'{}' holds complex numbers, with which ONNX cannot compute", input->name());
    }
    forEachNode(*graph.root(), [&](const Node& node) {
        if (std::ranges::any_of(node.outputs(), holdsComplex))
            refuseNode(node, "it gives complex numbers, with which ONNX cannot compute");
    });
}

void reserveNames(const Graph& graph, Draft& draft)
{
    for (ValueId id = 0; id < graph.valueIdLimit(); ++id) {
        if (const Value* value = graph.value(id))
            draft.valueNames.reserve(value->name());
    }
    forEachNode(*graph.root(), [&](const Node& node) { draft.nodeNames.reserve(node.name()); });
}

/// An initializer can be replaced only if it is an input too, which slows a runtime down. So parameters are inputs only
/// where they are used as such: they stand among the inputs, or are given other values.
bool hasParametersAsInputs(const Graph& graph, const NamedTensors& samples)
{
    const auto isReplaced = [&](const Value* input) {
        const Tensor* sample = input->isParameter() ? findTensor(samples, input->name()) : nullptr;
        return sample && !sameBits(*sample, input->stored()->tensor);
    };
    const std::vector<Value*>& inputs = graph.root()->inputs();
    return !std::ranges::is_partitioned(inputs, std::not_fn(&Value::isParameter)) ||
           std::ranges::any_of(inputs, isReplaced);
}

void declareInput(const Value& input, const Type& type, bool takesParameters, ModelDef& model)
{
    if (takesParameters || !input.isParameter())
        model.graph.inputs.push_back({input.name(), type});
    // A default of another type than the input has, as for an optional that is given, cannot stay.
    const auto& stored = input.stored();
    if (stored && (input.isParameter() || Form::of(type) == Form{stored->tensor.dtype(), stored->tensor.rank()})) {
        model.graph.initializers.push_back({input.name(), stored->tensor});
        const Role weight = stored->isFrozen ? Role::FrozenParameter : Role::Parameter;
        model.roles[input.name()] = stored->isParameter ? weight : Role::Default;
    }
}

void declareOutputs(const Graph& graph, const Wires& outputs, Draft& draft)
{
    GraphDef& main = draft.model.graph;
    std::set<std::string> declared;
    for (const Wire& output : outputs) {
        ValueDef value = declarationOf(output);
        if (!declared.insert(value.name).second) {
            value.name = draft.valueNames.invent(output.name);
            main.nodes.push_back({"Identity", draft.nodeNames.invent(value.name), {output.name}, {value.name}});
        }
        if (!output.form.isList && !output.form.rank)
            fail("ONNX needs the rank of the output '{}': give inputs with which the model runs", output.name);
        if (const auto input = std::ranges::find(main.inputs, value.name, &ValueDef::name); input != main.inputs.end())
            value = *input;
        else if (!output.form.isList)
            value.type.shape.emplace(*output.form.rank);
        draft.read.insert(output.name);
        main.outputs.push_back(value);
    }
    main.name = graph.name().empty() ? "model" : graph.name();
    removeUnreadConstants(main, draft);
}

std::string warningAbout(const std::vector<std::string>& nodes, std::string_view message)
{
    const std::string others = nodes.size() > 1 ? fmt::format(" and {} more", nodes.size() - 1) : "";
    return fmt::format("node '{}'{}: {}", nodes.front(), others, message);
}

std::vector<std::string> warningsOf(const Draft& draft)
{
    std::vector<std::string> warnings;
    warnings.reserve(draft.warnings.size());
    for (const auto& [message, nodes] : draft.warnings)
        warnings.push_back(warningAbout(nodes, message));
    return warnings;
}

} // namespace
} // namespace backstep::onnx

namespace backstep {

OnnxExport exportOnnx(const Graph& graph, const NamedTensors& sampleInputs, const std::set<ValueId>& examples)
{
    struct Omission {
        std::string_view op;
        void (*remove)(Graph&);
        const char* warning;
    };
    constexpr std::array omissions{Omission{op::CustomGradient, onnx::keepOnlyForwardBlocks,
                                            "ONNX cannot hold a custom gradient, so only the forward block is written, "
                                            "and the file has other gradients"},
                                   Omission{op::Update, importing::removeUpdates,
                                            "ONNX cannot say how training changes a buffer, so that is left out"}};
    for (const Omission& omission : omissions) {
        std::vector<std::string> nodes;
        forEachNode(*graph.root(), [&](const Node& node) {
            if (node.op() == omission.op)
                nodes.push_back(node.name());
        });
        if (nodes.empty())
            continue;
        const std::unique_ptr<Graph> reduced = graph.clone();
        omission.remove(*reduced);
        OnnxExport exported = exportOnnx(*reduced, sampleInputs, examples);
        exported.warnings.push_back(onnx::warningAbout(nodes, omission.warning));
        return exported;
    }
    onnx::requireExportable(graph);
    const std::vector<Type> types = onnx::typesOf(graph, sampleInputs);
    onnx::refuseComplexValues(graph, types);
    if (const std::unique_ptr<Graph> spelledOut = onnx::withRoundingsSpelledOut(graph, types))
        return exportOnnx(*spelledOut, sampleInputs, examples);
    const onnx::Forms forms(graph, types);
    onnx::Draft draft{.model = {.opset = onnx::exportedOpset}};
    onnx::reserveNames(graph, draft);

    onnx::BlockWriter writer(draft, graph, forms);
    onnx::Wires inputs;
    const bool takesParameters = onnx::hasParametersAsInputs(graph, sampleInputs);
    for (const Value* input : graph.root()->inputs()) {
        inputs.push_back(writer.declare(input));
        onnx::declareInput(*input, onnx::interfaceTypeOf(*input, sampleInputs), takesParameters, draft.model);
        if (examples.contains(input->id()))
            draft.model.roles[input->name()] = onnx::Role::Example;
    }
    onnx::declareOutputs(graph, writer.write(*graph.root(), inputs, draft.model.graph), draft);
    return {onnx::writeModel(draft.model), onnx::warningsOf(draft)};
}

} // namespace backstep
