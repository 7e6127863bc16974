#include "ui/inspector/Properties.h"

#include "core/ir/Text.h"
#include "core/ir/text/Spelling.h"
#include "core/ops/BeyondOnnx.h"
#include "core/ops/Checks.h"
#include "core/ops/Operator.h"
#include "core/project/editing/Edits.h"

namespace backstep::ui {
namespace {

constexpr std::int64_t mostTypedElements = 64;

Property nameProperty(const QString& label, const std::string& name, std::function<Edit(const std::string&)> rename)
{
    return {label, QString::fromStdString(name), {}, std::move(rename)};
}

/// Shows a tensor in the shortest form that can be typed back in. A large tensor shows its type alone.
void showTensor(Property& property, const Tensor& tensor)
{
    property.placeholder = QString::fromStdString(formatType(tensor.dtype(), tensor.sizes()));
    if (tensor.count() > mostTypedElements)
        return;
    property.text = QString::fromStdString(tensor.rank() == 0 ? spellScalar(tensor) : formatAttribute(tensor));
    // Graph text writes one element for many that are equal, and that needs the shape.
    if (tensor.rank() == 1 && property.text.count(',') + 1 == tensor.count())
        property.text = '[' + property.text.section('{', 1).chopped(1) + ']';
}

/// Parses a tensor as `dtype`, unless the text has a type of its own, or fractions that integers cannot hold.
Tensor typedTensor(const std::string& typed, std::optional<DType> dtype)
{
    Tensor plain = parseTensor(typed);
    return !dtype || (isFloat(plain.dtype()) && !isFloat(*dtype)) ? plain : parseTensor(typed, dtype);
}

void addAttributes(std::vector<Property>& properties, const Node& node, const Operator* definition)
{
    std::vector<AttributeSpec> specs = definition ? definition->attributes : std::vector<AttributeSpec>();
    for (const auto& [name, value] : node.attributes()) {
        if (std::ranges::find(specs, name, &AttributeSpec::name) == specs.end())
            specs.push_back({name, value, AttributeSpec::Presence::Optional});
    }
    for (const AttributeSpec& spec : specs) {
        // Nearly every operator has it, and only PyTorch's importer sets it.
        if ((spec.name == promoteAttribute || spec.name == inPlaceAttribute) && !node.attributes().contains(spec.name))
            continue;
        Property property{.name = QString::fromStdString(spec.name)};
        if (spec.presence == AttributeSpec::Presence::Defaulted)
            property.placeholder = QString::fromStdString(formatAttribute(spec.value));
        if (const auto given = node.attributes().find(spec.name); given != node.attributes().end()) {
            const auto* tensor = std::get_if<Tensor>(&given->second);
            if (tensor && tensor->count() > mostTypedElements)
                showTensor(property, *tensor);
            else
                property.text = QString::fromStdString(formatAttribute(given->second));
        }
        property.edit = [id = node.id(), name = spec.name](const std::string& typed) {
            return edits::setAttribute(id, name, typed.empty() ? std::nullopt : std::optional(parseAttribute(typed)));
        };
        properties.push_back(std::move(property));
    }
}

QString operandName(const Node& node, const Operator* definition, int position)
{
    if (node.op() == op::While)
        return QObject::tr("first %1").arg(literalText(node.blocks().back()->inputs().at(position)->name()));
    const bool isNamed = definition && position < countOf(definition->inputs) &&
                         definition->inputs[position].arity != Port::Arity::Variadic;
    return isNamed ? QString::fromStdString(definition->inputs[position].name)
                   : QObject::tr("operand %1").arg(position);
}

/// What a number typed for an unwired operand most likely is: a float like the operand beside it.
std::optional<DType> likelyDType(const Node& node, const Operator* definition, const Inference* inference)
{
    if (!inference || !definition || (definition->family != "arithmetic" && definition->family != "logic"))
        return {};
    for (const Value* operand : node.inputs()) {
        if (const auto dtype = operand->node() ? inference->types.at(operand->id()).dtype : std::nullopt)
            return dtype;
    }
    return {};
}

void addOperands(std::vector<Property>& properties, const Node& node, const Operator* definition,
                 const Inference* inference)
{
    for (int position = 0; position < countOf(node.inputs()); ++position) {
        const Value& operand = *node.input(position);
        if (operand.node() && !operand.literal())
            continue;
        Property property{.name = operandName(node, definition, position),
                          .placeholder =
                              operand.isMissing() ? QObject::tr("a wire, or a number") : QObject::tr("none")};
        if (operand.literal())
            showTensor(property, *operand.literal());
        const std::optional<DType> dtype =
            operand.literal() ? operand.literal()->dtype() : likelyDType(node, definition, inference);
        property.edit = [port = InputPort{node.id(), position}, dtype](const std::string& typed) {
            return typed.empty() ? edits::disconnect(port) : edits::setOperand(port, typedTensor(typed, dtype));
        };
        properties.push_back(std::move(property));
    }
}

Property constantProperty(const Value& constant)
{
    Property property{.name = QObject::tr("value")};
    showTensor(property, *constant.literal());
    property.edit = [id = constant.id(), dtype = constant.literal()->dtype()](const std::string& typed) {
        return edits::setTensor(id, typedTensor(typed, dtype));
    };
    return property;
}

Property inputTensorProperty(const Project& project, const Value& input)
{
    Property property{.name = QObject::tr("value"), .placeholder = "3, [1,2], normal(2,8)"};
    if (const Tensor* given = findTensor(project.inputs, input.name()))
        showTensor(property, *given);
    else if (input.stored())
        showTensor(property, input.stored()->tensor);
    // A tensor of another shape is welcome here: the declared type follows it.
    const Type anyShape{.kind = Type::Kind::Tensor, .dtype = input.type().dtype.value_or(DType::Float32)};
    property.edit = [id = input.id(), name = input.name(), anyShape,
                     seed = project.options.seed](const std::string& typed) {
        const bool isGraphText = typed.ends_with('}');
        return edits::setTensor(id, isGraphText ? parseTensor(typed) : parseValue(typed, name, anyShape, seed).tensor);
    };
    return property;
}

void addValueProperties(std::vector<Property>& properties, const Project& project, const Value& value)
{
    const ValueId id = value.id();
    properties.push_back(nameProperty(value.isBlockInput() ? QObject::tr("name") : QObject::tr("result"), value.name(),
                                      [id](const std::string& typed) { return edits::renameValue(id, typed); }));
    if (value.literal())
        properties.push_back(constantProperty(value));
    if (value.node() != project.graph->root()->paramNode())
        return;
    properties.push_back({QObject::tr("type"), QString::fromStdString(value.type().toString()), "f32[batch,8]",
                          [id](const std::string& typed) { return edits::setInputType(id, parseType(typed)); }});
    properties.push_back(inputTensorProperty(project, value));
}

} // namespace

std::vector<Property> propertiesOf(const Project& project, const Selection& selection, const Inference* inference)
{
    const Graph& graph = *project.graph;
    const Value* value = selection.value ? graph.value(*selection.value) : nullptr;
    const Node* node = selection.node ? graph.node(*selection.node) : nullptr;
    std::vector<Property> properties;
    if (node && selection.others.empty()) {
        properties.push_back(
            nameProperty(QObject::tr("name"), node->name(),
                         [id = node->id()](const std::string& typed) { return edits::renameNode(id, typed); }));
        if (node->outputs().size() == 1)
            addValueProperties(properties, project, *node->output());
        const Operator* definition = findOperator(node->op());
        addOperands(properties, *node, definition, inference);
        if (node->op() != op::Constant)
            addAttributes(properties, *node, definition);
    } else if (!node && value && value->node()) {
        addValueProperties(properties, project, *value);
    }
    return properties;
}

} // namespace backstep::ui
