#include "core/formats/onnx/export/Operators.h"

#include "core/base/Error.h"
#include "core/formats/onnx/Tensors.h"
#include "core/formats/onnx/export/Checks.h"
#include "core/formats/onnx/export/Primitives.h"
#include "core/formats/onnx/export/Signatures.h"
#include "core/formats/onnx/export/Writer.h"
#include "core/ops/BeyondOnnx.h"
#include "core/ops/Checks.h"
#include "core/ops/Convention.h"
#include "core/ops/MixedPrecision.h"

namespace backstep::onnx {
namespace {

using Input = Signature::Input;

/// Whether ONNX Runtime takes the node in the narrow `dtype`. Any other is written in the dtype that holds it, between
/// casts, which is how we compute it.
bool staysNarrow(const Node& node, const Signature& signature, const Wires& inputs, DType dtype)
{
    if (signature.kernels.empty())
        return true;
    static const std::set<std::string_view> moves{"cast",    "cast_like", "concat",   "detach",    "dtype_code",
                                                  "flatten", "gather",    "identity", "reshape",   "shape",
                                                  "size",    "slice",     "squeeze",  "transpose", "unsqueeze"};
    static const std::set<std::string_view> lackFloat16{"celu", "eye_like", "one_hot", "range"};
    for (int position = 0; position < countOf(inputs); ++position) {
        if (signature.inputAt(position) == Input::Data && inputs[position].isGiven() &&
            inputs[position].dtype() != dtype)
            return false;
    }
    const bool isOneOperator = !signature.theirs.empty() && !findOperator(node.op())->isRandom;
    return moves.contains(node.op()) || (dtype == DType::Float16 && isOneOperator && !lackFloat16.contains(node.op()) &&
                                         std::ranges::count(signature.kernels, DType::Float32) > 0);
}

Wire conformed(const Emitter& emit, const Wire& wire, Input kind, DType dtype)
{
    if (wire.form.isList)
        fail("'{}' is a list, where a tensor is needed", wire.name);
    switch (kind) {
    case Input::Data:
    case Input::Converted: return emit.cast(wire, dtype);
    case Input::ScalarData:
    case Input::ConvertedScalar: return emit.scalar(emit.cast(wire, dtype));
    case Input::Indices: return emit.cast(wire, DType::Int64);
    case Input::IndexList: return emit.vector(emit.cast(wire, DType::Int64));
    case Input::Index: return emit.scalar(emit.cast(wire, DType::Int64));
    case Input::Flag: return emit.scalar(emit.cast(wire, DType::Bool));
    default: return wire;
    }
}

AttributeDefs spelledAttributes(const Node& node)
{
    AttributeDefs attributes;
    for (const auto& [name, attribute] : node.attributes()) {
        const auto* text = std::get_if<std::string>(&attribute);
        const auto dtype = text && (namesDType(name) || name == "precision") ? parseDType(*text) : std::nullopt;
        // These are ours alone, or change nothing for the dtypes that we have and are newer than our opset.
        static const std::set<std::string_view> omitted{checkedAttribute, conventionAttribute, inPlaceAttribute,
                                                        "optional_batch", promoteAttribute,    "round_mode",
                                                        "stash_type",     "where_one",         "kept"};
        if (!omitted.contains(name) && !findPrecisionAttribute(name))
            attributes[name] = dtype ? Attribute(codeOfDType(name == "dtype" ? heldAs(*dtype) : *dtype))
                                     : Operation::settingOf(node, name);
    }
    return attributes;
}

Wire joinList(const Emitter& emit, const Wires& inputs, const Form& result)
{
    const auto join = [&](const Emitter& where) {
        const AttributeDefs attributes{{"axis", Operation::settingOf(emit.owner(), "axis")},
                                       {"new_axis", Operation::settingOf(emit.owner(), "new_axis")}};
        return where.add("ConcatFromSequence", {inputs[0]}, attributes);
    };
    if (inputs.size() < 2)
        return join(emit);
    // ONNX cannot join an empty list.
    const auto empty = std::make_shared<GraphDef>(GraphDef{"empty"});
    const auto filled = std::make_shared<GraphDef>(GraphDef{"filled"});
    emit.in(*empty).finishGraph({emit.in(*empty).cast(inputs[1], inputs[0].dtype())});
    emit.in(*filled).finishGraph({join(emit.in(*filled))});
    const Wire isFilled =
        emit.cast(emit.add("SequenceLength", {inputs[0]}, {}, {{DType::Int64, 0}}).front(), DType::Bool);
    return emit.add("If", {isFilled}, {{"then_branch", filled}, {"else_branch", empty}}, {result}).front();
}

} // namespace

Attribute Operation::settingOf(const Node& node, std::string_view name)
{
    const Attribute& byDefault =
        std::ranges::find(findOperator(node.op())->attributes, name, &AttributeSpec::name)->value;
    const auto given = node.attributes().find(name);
    if (given == node.attributes().end())
        return byDefault;
    const auto* whole = std::get_if<std::int64_t>(&given->second);
    return whole && std::holds_alternative<double>(byDefault) ? Attribute(static_cast<double>(*whole)) : given->second;
}

int Operation::rankOf(const Wire& wire) const
{
    if (!wire.form.rank)
        fail("ONNX needs the rank of '{}' for {}, and it depends on the data", wire.name, emit.owner().op());
    return *wire.form.rank;
}

Wires Operation::plain() const
{
    return emit.add(signatureOf(emit.owner().op())->theirs, inputs, attributes, results);
}

Wires writeTensorOperator(const Emitter& emit, const Wires& inputs, const Forms& forms)
{
    const Node& node = emit.owner();
    const auto primitives = [&] { return writeThroughPrimitives(emit, inputs, forms); };
    if (definitionOf(node).isRandom && (node.op() != "dropout" || inputs.size() > 2))
        emit.warn("other programs draw other random numbers");
    if (!signatureOf(node.op()))
        return primitives();
    const Signature& signature = *signatureOf(node.op());
    const DType declared = forms.workingDType(node).value_or(DType::Float32);
    const DType wanted = staysNarrow(node, signature, inputs, declared) ? declared : heldAs(declared);
    if (declared == DType::UInt64 && wanted != declared)
        emit.warn("the file computes uint64 as int64, in which numbers from 2^63 on compare and divide as negative");
    const bool hasKernel =
        isNarrow(wanted) || signature.kernels.empty() || std::ranges::count(signature.kernels, wanted) > 0;
    if (!hasKernel && definitionOf(node).isElementwise && wanted != DType::Bool && isFloat(signature.kernels.back()))
        return primitives();

    Operation operation{
        emit, {}, spelledAttributes(node), {}, hasKernel ? wanted : emit.kernelDType(signature, wanted), primitives};
    for (int position = 0; position < countOf(inputs); ++position)
        operation.inputs.push_back(conformed(emit, inputs[position], signature.inputAt(position), operation.dtype));
    for (const Value* output : node.outputs()) {
        operation.results.push_back(forms.of(output));
        if (signature.outputAt(output->position()) == Signature::Output::Working)
            operation.results.back().dtype = operation.dtype;
        else if (node.attributes().contains("dtype") || node.op() == "constant_of_shape" ||
                 findOperator(node.op())->isRandom)
            operation.results.back().dtype = heldAs(forms.of(output).dtype.value_or(DType::Float32));
    }
    if (!node.outputs().empty())
        operation.declaredResult = forms.of(node.output(0)).dtype.value_or(DType::Float32);
    writeOperandCheck(operation);
    for (const Rewrite& rewrite :
         {rewriteOf(node.op()), formulaOf(node.op()), indexingRewriteOf(node.op()), newerRewriteOf(node.op())}) {
        if (rewrite)
            return rewrite(operation);
    }
    return operation.plain();
}

Wire writeListOperator(const Emitter& emit, Wires inputs, const Form& result)
{
    const std::string& op = emit.owner().op();
    const DType dtype = dtypeInSequence(result.dtype.value_or(DType::Float32));
    const Form written = result.isList ? result : Form{dtype, result.rank};
    for (Wire& input : inputs)
        input.form.dtype = input.form.isList ? dtypeInSequence(input.dtype()) : input.dtype();
    // `kinds` describes the inputs from `first` on.
    const auto add = [&](std::string_view theirs, int first, const Signature& kinds, AttributeDefs attributes = {}) {
        for (int position = first; position < countOf(inputs); ++position)
            inputs[position] = conformed(emit, inputs[position], kinds.inputAt(position - first), dtype);
        return emit.add(theirs, inputs, std::move(attributes), {written}).front();
    };
    if (op == op::List)
        return inputs.empty() ? add("SequenceEmpty", 0, {}, {{"dtype", Attribute(codeOfDType(dtype))}})
                              : add("SequenceConstruct", 0, {});
    if (op == op::ListSplit)
        return add("SplitToSequence", 0, {.inputs = {Input::Data, Input::Indices}}, spelledAttributes(emit.owner()));
    if (!inputs.front().form.isList)
        fail("'{}' is a tensor, where a list is needed", inputs.front().name);
    if (op == op::ListLength)
        return add("SequenceLength", 1, {});
    inputs.front() = emit.cast(inputs.front(), dtype);
    if (op == op::ListConcat)
        return joinList(emit, inputs, written);
    if (op == op::ListInsert)
        return add("SequenceInsert", 1, {.inputs = {Input::Data, Input::Index}});
    return add(op == op::ListErase ? "SequenceErase" : "SequenceAt", 1, {.inputs = {Input::Index}});
}

} // namespace backstep::onnx
