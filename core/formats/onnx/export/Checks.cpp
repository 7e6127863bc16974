#include "core/formats/onnx/export/Checks.h"

#include "core/base/Error.h"
#include "core/ops/Checks.h"

namespace backstep::onnx {
namespace {

/// ONNX Runtime takes the types of a function's inputs from the nodes that read them, so each value is read.
GraphDef raiseFunctionBody(const Emitter& emit, const std::string& name, const Wires& operands)
{
    GraphDef body{name};
    const Emitter inside = emit.in(body);
    Wires parameters;
    for (const Wire& operand : operands) {
        parameters.push_back({fmt::format("{}_operand_{}", name, parameters.size()), operand.form});
        body.inputs.push_back({parameters.back().name});
    }
    for (const Wire& value : ArrayRef<Wire>(parameters).slice(1))
        inside.shapeOf(value);
    const Wire index = inside.cast(parameters.front(), DType::Int64);
    inside.finishGraph({inside.move("Gather", {inside.constant(Tensor::full(DType::Bool, {1}, 0)), index})});
    return body;
}

/// `operands` are the condition and the values of the message.
Wire callRaise(const Emitter& emit, const Wires& operands, const std::string& message)
{
    const std::string name = fmt::format("{}{}", raiseFunctionStem, operands.size());
    const std::string op = fmt::format("{}.{}", exportDomain, name);
    if (!emit.functions().contains(op))
        emit.functions()[op] = {raiseFunctionBody(emit, name, operands), {{"message", Attribute(message)}}};
    return emit.add(op, operands, {{"message", Attribute(message)}}, {operands.front().form}).front();
}

void raiseOutsideRange(const Emitter& emit, const Wire& x, const Wire& low, const Wire& high, std::string_view what)
{
    DType dtype = isFloat(x.dtype()) ? heldAs(x.dtype()) : DType::Int64;
    if (!isFloat(dtype) && ((low.isGiven() && isFloat(low.dtype())) || (high.isGiven() && isFloat(high.dtype()))))
        dtype = DType::Float64;
    Wires operands{{}, x};
    Wire isWithin;
    for (const auto& [bound, comparison] : {std::pair(low, "GreaterOrEqual"), {high, "LessOrEqual"}}) {
        if (!bound.isGiven())
            continue;
        const Wire holds = emit.test(comparison, {emit.cast(x, dtype), emit.cast(bound, dtype)});
        isWithin = isWithin.isGiven() ? emit.test("And", {isWithin, holds}) : holds;
        operands.push_back(bound);
    }
    if (!isWithin.isGiven())
        fail("it needs a bound, 'low' or 'high'");
    operands.front() = emit.test("Not", {isWithin});
    callRaise(emit, operands, outOfRangeMessage(what, low.isGiven(), high.isGiven()));
}

} // namespace

void raiseWhere(const Emitter& emit, const Wire& condition, const std::string& message)
{
    callRaise(emit, {condition}, message);
}

Wires writeRaise(Operation& operation)
{
    const Emitter& emit = operation.emit;
    emit.warn("ONNX has no raise: other programs stop there at an index out of range, without the message");
    Wires operands = operation.inputs;
    operands.resize(std::max<std::size_t>(operands.size(), 1));
    if (!operation.hasInput(0))
        operands.front() = emit.number(1, DType::Bool);
    return {callRaise(emit, operands, operation.setting<std::string>("message"))};
}

Wires writeRequireRange(Operation& operation)
{
    Wires inputs = operation.inputs;
    inputs.resize(3);
    raiseOutsideRange(operation.emit, inputs[0], inputs[1], inputs[2], operation.setting<std::string>("what"));
    return {inputs[0]};
}

void writeOperandCheck(const Operation& operation)
{
    const Node& node = operation.emit.owner();
    const bool isChecked =
        node.attributes().contains(checkedAttribute) && operation.setting<std::int64_t>(checkedAttribute) != 0;
    const std::vector<Port>& ports = findOperator(node.op())->inputs;
    const auto indices = std::ranges::find(ports, "indices", &Port::name);
    // The file fixes the dtypes, and these two checks apply to floats and to float16 alone.
    const bool cannotFail = (node.op() == "cast" && (!isFloat(operation.inputs.front().dtype()) ||
                                                     isFloat(givenDType(node, "to").value_or(DType::Bool)))) ||
                            (node.op() == "where" && operation.declaredResult != DType::Float16);
    if (node.attributes().contains(inPlaceAttribute) ||
        (isChecked && !cannotFail && (indices == ports.end() || node.op() == "index_put")))
        operation.emit.warn(checkLeftOut);
    else if (isChecked && indices != ports.end())
        raiseOutsideRange(operation.emit, operation.inputs[indices - ports.begin()], operation.emit.index(0), {},
                          "the index");
}

} // namespace backstep::onnx
