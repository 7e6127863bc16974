#include "core/formats/tensorflow/CustomGradients.h"

#include "core/base/Error.h"
#include "core/formats/tensorflow/Fields.h"
#include "core/formats/tensorflow/Reader.h"
#include "core/formats/tensorflow/Tensors.h"

#include <algorithm>

namespace backstep::tensorflow {
namespace {

enum ObjectGraphField : std::uint8_t { AllObjects = 1, ConcreteFunctions = 2 };
enum ConcreteFunctionField : std::uint8_t { BoundInputs = 2, OutputStructure = 4 };
enum CaptureField : std::uint8_t { ObjectCapture = 12, CaptureName = 1, CaptureFunction = 2 };
enum StructureField : std::uint8_t { StructureNone = 1, StructureList = 51, StructureItems = 1 };

/// For each input of the node, whether the function gives a gradient for it.
constexpr std::string_view hasGradient = "_has_gradient";

class GradientAttacher {
public:
    GradientAttacher(const GraphDef& graph, std::string_view objectGraph)
        : m_gradients(graph.gradients),
          m_objects(fieldsOf(objectGraph, AllObjects)),
          m_functions(entriesOf(objectGraph, ConcreteFunctions))
    {
    }

    void attachWithin(std::string_view owner, Body& flat) const
    {
        const NodeFinder nodes(flat);
        for (NodeDef& node : flat.nodes) {
            const auto type = node.attributes.find("_gradient_op_type");
            if (node.op != "IdentityN" || type == node.attributes.end() || type->second.texts.empty())
                continue;
            const auto gradient = m_gradients.find(type->second.texts.front());
            if (gradient != m_gradients.end() && m_functions.contains(gradient->second))
                attach(node, gradient->second, owner, nodes);
        }
    }

private:
    void attach(NodeDef& node, std::string_view function, std::string_view owner, const NodeFinder& nodes) const
    {
        const std::string_view saved = m_functions.at(function);
        Dims gives;
        for (const std::string_view item :
             fieldsOf(fieldOf(fieldOf(saved, OutputStructure), StructureList), StructureItems))
            gives.push_back(fieldsOf(item, StructureNone).empty() ? 1 : 0);
        if (gives.size() != node.inputs.size())
            return;

        Dims bound;
        for (const Field& field : fieldsOf(saved)) {
            if (field.number == BoundInputs)
                field.appendIntegers(bound);
        }
        std::vector<Ref> inputs = node.inputs;
        for (const std::int64_t id : bound) {
            const std::string_view capture =
                id >= 0 && id < countOf(m_objects) ? fieldOf(m_objects[id], ObjectCapture) : std::string_view();
            const std::optional<Ref> value =
                fieldOf(capture, CaptureFunction) == owner ? nodes.read(fieldOf(capture, CaptureName)) : std::nullopt;
            if (!value)
                return;
            inputs.push_back(*value);
        }
        node.op = customGradientOp;
        node.inputs = std::move(inputs);
        node.attributes["f"].texts = {function};
        node.attributes[hasGradient].integers = std::move(gives);
    }

    const std::map<std::string_view, std::string_view>& m_gradients;
    std::vector<std::string_view> m_objects;
    std::map<std::string_view, std::string_view> m_functions;
};

} // namespace

void attachCustomGradients(GraphDef& graph, std::string_view objectGraph)
{
    const GradientAttacher attacher(graph, objectGraph);
    for (auto& [name, function] : graph.functions)
        attacher.attachWithin(name, function);
}

Values lowerCustomGradient(const Source& tf, const Bodies& bodies)
{
    const Dims& gives = tf.attribute(hasGradient).integers;
    const int resultCount = tf.node.readCount;
    if (resultCount == 0)
        return {};
    if (tf.attribute("f").texts.empty() || resultCount > countOf(gives))
        fail("it lacks its gradient");
    const Values operands = tf.inputsBetween(0, countOf(gives));
    if (std::ranges::any_of(operands, importing::isList))
        throw Unsupported("with a list");
    const Node* node = tf.builder.principal(op::CustomGradient, operands, {}, resultCount);
    Block* forward = node->blocks()[0];
    Block* backward = node->blocks()[1];

    // The function also takes a gradient for each output that nothing reads.
    const Source within{tf.node, {}, tf.builder.in(backward), tf.folder, tf.lists};
    const Dims& types = tf.attribute("T").types;
    Values arguments = tf.inputs;
    for (int position = 0; position < countOf(operands); ++position) {
        tf.builder.named(forward->inputs()[position], "argument");
        if (position < resultCount) {
            forward->replaceOutput(position, forward->inputs()[position]);
            arguments[position] = tf.builder.named(backward->inputs()[position], "upstream");
        } else if (const auto dtype = position < countOf(types) ? exactDType(types[position]) : std::nullopt) {
            arguments[position] = within.filled(within.shapeOf(operands[position]), 0, *dtype);
        }
    }
    const Values gradients = bodies.lower(bodies.find(tf.attribute("f").texts.front()), backward, arguments);
    if (countOf(gives) - std::ranges::count(gives, 0) != countOf(gradients))
        fail("its gradient has {} results, which do not fit its inputs", gradients.size());
    auto next = gradients.begin();
    for (int position = 0; position < countOf(operands); ++position)
        backward->replaceOutput(position, gives[position] != 0 ? *next++ : tf.none());
    return node->outputs();
}

} // namespace backstep::tensorflow
