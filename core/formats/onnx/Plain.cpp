#include "core/formats/onnx/Source.h"
#include "core/formats/onnx/Standard.h"
#include "core/formats/onnx/Tensors.h"
#include "core/ops/Operator.h"

namespace backstep::onnx {
namespace {

std::map<std::string, const Operator*> operatorsByLetters()
{
    std::map<std::string, const Operator*> operators;
    for (const Operator& definition : allOperators()) {
        if (definition.compute && definition.name != "detach" && definition.name != "update")
            operators[bareLetters(definition.name)] = &definition;
    }
    const std::map<std::string_view, std::string_view> renamed{
        {"ConcatFromSequence", op::ListConcat},
        {"Scatter", "scatter_elements"},
        {"SequenceAt", op::ListAt},
        {"SequenceConstruct", op::List},
        {"SequenceEmpty", op::List},
        {"SequenceErase", op::ListErase},
        {"SequenceInsert", op::ListInsert},
        {"SequenceLength", op::ListLength},
        {"SplitToSequence", op::ListSplit},
        {"ai.onnx.preview.training.Adagrad", "adagrad"},
        {"ai.onnx.preview.training.Adam", "adam"},
        {"ai.onnx.preview.training.Momentum", "momentum"},
    };
    for (const auto& [theirs, ours] : renamed)
        operators[bareLetters(theirs)] = findOperator(ours);
    return operators;
}

const Operator* operatorFor(std::string_view op)
{
    static const auto operators = operatorsByLetters();
    const auto found = operators.find(bareLetters(op));
    return found == operators.end() ? nullptr : found->second;
}

void dropAttributesWithoutEffect(Source& source)
{
    if (source.op == "SequenceEmpty")
        source.attributes.erase("dtype");
    if (source.op == "Cast" || source.op == "CastLike" || source.op == "QuantizeLinear") {
        // Both concern 8-bit floats alone.
        source.attributes.erase("saturate");
        source.attributes.erase("round_mode");
    }
    // These name the element type "undefined" to say that they are not set.
    for (const char* name : {"output_dtype", "precision"}) {
        if (const std::int64_t code = source.takeInteger(name, 0); code != 0)
            source.attributes[name] = Attribute(code);
    }
}

Attribute convertAttribute(const AttributeDef& given, const AttributeSpec& spec)
{
    const auto* attribute = std::get_if<Attribute>(&given);
    if (attribute && attribute->index() == spec.value.index())
        return *attribute;
    if (const auto* reals = std::get_if<std::vector<double>>(attribute);
        reals && std::holds_alternative<Tensor>(spec.value))
        return Tensor::fromDoubles(DType::Float32, {countOf(*reals)}, *reals);
    const auto* code = std::get_if<std::int64_t>(attribute);
    if (!code || !std::holds_alternative<std::string>(spec.value))
        fail("the attribute '{}' has the wrong type", spec.name);
    if (!dtypeOfCode(*code))
        fail("{} is not supported", elementTypeName(*code));
    return elementTypeName(*code);
}

Attributes takeAttributes(Source& source, const Operator& definition)
{
    Attributes attributes;
    for (const AttributeSpec& spec : definition.attributes) {
        if (const auto given = source.attributes.extract(spec.name))
            attributes[spec.name] = convertAttribute(given.mapped(), spec);
        else if (spec.presence == AttributeSpec::Presence::Required)
            fail("the attribute '{}' is missing", spec.name);
    }
    return attributes;
}

bool isVariadic(const std::vector<Port>& ports)
{
    return !ports.empty() && ports.back().arity == Port::Arity::Variadic;
}

void checkInputs(const Source& source, const Operator& definition)
{
    for (int position = 0; position < std::max(countOf(source.inputs), countOf(definition.inputs)); ++position) {
        const bool given = !source.optionalInput(position)->isNone();
        if (position >= countOf(definition.inputs)) {
            if (given && !isVariadic(definition.inputs))
                fail("it has {} inputs, and at most {} are supported", source.inputs.size(), definition.inputs.size());
        } else if (!given && definition.inputs[position].arity == Port::Arity::Required) {
            fail("the input '{}' is missing", definition.inputs[position].name);
        }
    }
}

int outputCountOf(const Source& source, const Operator& definition)
{
    int count = std::max(countOf(source.outputs), 1);
    if (isVariadic(definition.outputs))
        return count;
    while (count > 1 && !source.wantsOutput(count - 1))
        --count;
    if (count > countOf(definition.outputs))
        fail("it has {} outputs, and at most {} are supported", count, definition.outputs.size());
    return count;
}

/// Before opset 13, these took all the axes from `axis` on as one.
Values lowerFlattenedSoftmax(Source& source, const Operator& definition)
{
    const Builder& build = source.builder;
    const Attributes lastAxis{{"axis", std::int64_t{-1}}};
    const std::int64_t axis = source.takeInteger("axis", 1);
    Value* input = source.input(0);
    if (axis == -1)
        return build.principal(definition.name, {input}, lastAxis)->outputs();
    Value* rows = build.add("rows", "flatten", {input}, {{"axis", axis}});
    Value* result = build.named(build.principal(definition.name, {rows}, lastAxis)->output(), "normalized_rows");
    Value* shape = build.add("shape", "shape", {input});
    return {build.add("restored", "reshape", {result, shape}, {{"allowzero", std::int64_t{1}}})};
}

} // namespace

bool isPlainOperator(std::string_view op)
{
    return operatorFor(op) != nullptr;
}

std::string_view counterpartOf(std::string_view op)
{
    if (op == "If" || op == "Loop" || op == "Scan")
        return op == "If" ? op::If : op::While;
    return isPlainOperator(op) ? std::string_view(operatorFor(op)->name) : "";
}

Values lowerPlain(Source& source)
{
    const Operator& definition = *operatorFor(source.op);
    upgradeToNewestOpset(source);
    dropAttributesWithoutEffect(source);
    checkInputs(source, definition);
    if (source.op == "Identity" && isList(source.input(0)))
        return {source.input(0)};
    if (source.opset < 13 && (source.op == "Softmax" || source.op == "LogSoftmax" || source.op == "Hardmax"))
        return lowerFlattenedSoftmax(source, definition);

    const int outputCount = outputCountOf(source, definition);
    const Attributes attributes = takeAttributes(source, definition);
    const Node* node = source.builder.principal(definition.name, source.inputs, attributes, outputCount);
    for (Value* output : node->outputs())
        source.builder.named(output, "unused");
    return node->outputs();
}

} // namespace backstep::onnx
