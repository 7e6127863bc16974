#include "core/formats/tensorflow/SavedModel.h"

#include "core/base/Error.h"
#include "core/formats/tensorflow/Assignments.h"
#include "core/formats/tensorflow/Checks.h"
#include "core/formats/tensorflow/CustomGradients.h"
#include "core/formats/tensorflow/Fields.h"
#include "core/formats/tensorflow/Reader.h"
#include "core/formats/tensorflow/SavedVariables.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <tuple>

namespace backstep::tensorflow {
namespace {

enum SavedModelField : std::uint8_t { SavedMetaGraph = 2 };
enum MetaGraphField : std::uint8_t {
    MetaInformation = 1,
    MetaGraph = 2,
    MetaCollections = 4,
    MetaSignatures = 5,
    MetaObjects = 7,
};
enum MetaInformationField : std::uint8_t { MetaTags = 4 };
enum SignatureDefField : std::uint8_t { SignatureDefInputs = 1, SignatureDefOutputs = 2 };
enum TensorInfoField : std::uint8_t { TensorInfoName = 1, TensorInfoType = 2, TensorInfoShape = 3 };

/// TensorFlow 1 may save a graph for training beside the one for serving.
std::string_view servingGraphOf(std::string_view savedModel)
{
    const std::vector<std::string_view> graphs = fieldsOf(savedModel, SavedMetaGraph);
    if (graphs.empty())
        fail("this SavedModel holds no graph: it may be cut short");
    const auto serves = std::ranges::find_if(graphs, [](std::string_view graph) {
        return std::ranges::count(fieldsOf(fieldOf(graph, MetaInformation), MetaTags), std::string_view("serve")) > 0;
    });
    return serves == graphs.end() ? graphs.front() : *serves;
}

std::string_view chooseSignature(std::string_view metaGraph, std::string_view wanted)
{
    const auto signatures = entriesOf(metaGraph, MetaSignatures);
    std::vector<std::string_view> names;
    for (const auto& entry : signatures) {
        if (!entry.first.starts_with("__saved_model_"))
            names.push_back(entry.first);
    }
    if (names.empty())
        fail("this SavedModel has no signature. Save it with one:\n"
             "    tf.saved_model.save(model, folder, signatures=function.get_concrete_function(x))");
    const std::string_view byDefault = names.size() == 1 ? names.front() : std::string_view("serving_default");
    const std::string_view name = wanted.empty() ? byDefault : wanted;
    if (std::ranges::count(names, name) == 0)
        fail("there is no signature '{}'; --method takes: {}", name, fmt::join(names, ", "));
    return signatures.at(name);
}

/// The value that a TensorInfo stands for.
Ref valueInSignature(const NodeFinder& nodes, std::string_view key, std::string_view info)
{
    const std::string_view name = fieldOf(info, TensorInfoName);
    if (name.empty())
        fail("'{}' of the signature is a sparse or ragged tensor, which is not supported", key);
    const std::optional<Ref> ref = nodes.read(name);
    if (!ref)
        fail("'{}' of the signature is '{}', which is not there", key, name);
    return *ref;
}

/// Names each input as the signature does. In TensorFlow 1, any node may be one.
std::vector<Ref> takeInputs(Body& main, const NodeFinder& nodes, std::string_view signature)
{
    std::vector<Ref> inputs;
    for (const auto& [key, info] : entriesOf(signature, SignatureDefInputs)) {
        const Ref input = valueInSignature(nodes, key, info);
        NodeDef& node = main.nodes[input.node];
        if (node.readCount > 1 || key.empty())
            fail("the signature feeds one output of '{}', which is not supported", node.name);
        if (!node.op.starts_with("Placeholder")) {
            node = {.id = node.id, .op = "Placeholder", .readCount = 1};
            node.attributes["dtype"].types = {static_cast<std::int64_t>(numberOf(info, TensorInfoType))};
            node.attributes["shape"].shape = fieldOf(info, TensorInfoShape);
        }
        node.name = key;
        inputs.push_back(input);
    }
    std::ranges::sort(inputs);
    return inputs;
}

/// Sorted by name, with output_10 after output_9.
std::vector<Signature::Output> outputsInSignature(const NodeFinder& nodes, std::string_view signature)
{
    std::vector<Signature::Output> outputs;
    for (const auto& [key, info] : entriesOf(signature, SignatureDefOutputs))
        outputs.push_back({std::string(key), valueInSignature(nodes, key, info)});
    if (outputs.empty())
        fail("the signature has no outputs");
    std::ranges::sort(outputs, {}, [](const Signature::Output& output) {
        const std::string_view name = output.name;
        return std::tuple(name.substr(0, name.find_last_not_of("0123456789") + 1), name.size(), name);
    });
    return outputs;
}

} // namespace

GraphDef readSavedModel(std::string_view bytes, const FileOpener& open, std::string_view signature)
{
    const std::string_view metaGraph = servingGraphOf(bytes);
    const std::string_view chosen = chooseSignature(metaGraph, signature);
    const std::string_view objects = fieldOf(metaGraph, MetaObjects);
    GraphDef graph = readGraphDef(fieldOf(metaGraph, MetaGraph));
    Body& main = graph.main;

    Signature& call = graph.signature.emplace();
    const NodeFinder nodes(main);
    call.outputs = outputsInSignature(nodes, chosen);
    call.inputs = takeInputs(main, nodes, chosen);
    for (const Signature::Output& output : call.outputs)
        main.results.push_back(output.value);
    const std::vector<bool> isRun = awaitedByResults(main);
    main.results.clear();

    call.variables = loadVariables(graph, isRun, objects, entriesOf(metaGraph, MetaCollections), open);
    attachCustomGradients(graph, objects);
    followAssignments(graph, isRun);
    return graph;
}

} // namespace backstep::tensorflow
