#include "core/formats/onnx/export/Operators.h"

#include "core/base/Error.h"
#include "core/formats/onnx/Tensors.h"
#include "core/formats/onnx/export/Checks.h"
#include "core/formats/onnx/export/Signatures.h"
#include "core/formats/onnx/export/Writer.h"
#include "core/ops/BeyondOnnx.h"
#include "core/ops/Checks.h"
#include "core/ops/Convention.h"
#include "core/ops/MixedPrecision.h"

namespace backstep::onnx {
namespace {

/// The narrowest dtype among `kernels` that holds `dtype`, or else the widest.
DType kernelDType(std::string_view kernels, DType dtype)
{
    constexpr std::string_view letters = "bilfd";
    for (const DType candidate : {DType::Bool, DType::Int32, DType::Int64, DType::Float32, DType::Float64}) {
        const bool holds = candidate >= dtype && (candidate != DType::Float32 || dtype == DType::Float32);
        if (holds && kernels.find(letters[static_cast<int>(candidate)]) != std::string_view::npos)
            return candidate;
    }
    return static_cast<DType>(letters.find(kernels.back()));
}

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
        if (letterAt(signature.inputs, position) == 'T' && inputs[position].isGiven() &&
            inputs[position].dtype() != dtype)
            return false;
    }
    const bool isOneOperator = !signature.theirs.empty() && !formulaOf(node.op()) && !findOperator(node.op())->isRandom;
    return moves.contains(node.op()) || (dtype == DType::Float16 && isOneOperator && !lackFloat16.contains(node.op()) &&
                                         signature.kernels.find('f') != std::string_view::npos);
}

Wire conformed(const Emitter& emit, const Wire& wire, char letter, DType dtype)
{
    if (wire.form.isList)
        fail("'{}' is a list, where a tensor is needed", wire.name);
    switch (letter) {
    case 'T':
    case 'C': return emit.cast(wire, dtype);
    case 'S':
    case 'c': return emit.scalar(emit.cast(wire, dtype));
    case 'i': return emit.cast(wire, DType::Int64);
    case 'v': return emit.vector(emit.cast(wire, DType::Int64));
    case 's': return emit.scalar(emit.cast(wire, DType::Int64));
    case 'b': return emit.scalar(emit.cast(wire, DType::Bool));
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
                                                        "stash_type",     "where_one"};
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
    const Signature& signature = *signatureOf(node.op());
    const DType declared = forms.workingDType(node).value_or(DType::Float32);
    const DType wanted = staysNarrow(node, signature, inputs, declared) ? declared : heldAs(declared);
    const DType available =
        isNarrow(wanted) || signature.kernels.empty() ? wanted : kernelDType(signature.kernels, wanted);
    if (declared == DType::UInt64 && wanted != declared)
        emit.warn("the file computes uint64 as int64, in which numbers from 2^63 on compare and divide as negative");
    const Rewrite formula = available == wanted ? nullptr : wideFormulaOf(node.op());
    if (!formula && available < wanted)
        emit.warn(fmt::format("ONNX Runtime has no {} for {}, so the file computes it in {}", signature.theirs,
                              dtypeName(wanted), dtypeName(available)));
    if (findOperator(node.op())->isRandom && (node.op() != "dropout" || inputs.size() > 2))
        emit.warn("other programs draw other random numbers");

    Operation operation{emit, {}, spelledAttributes(node), {}, formula ? wanted : available};
    for (int position = 0; position < countOf(inputs); ++position)
        operation.inputs.push_back(
            conformed(emit, inputs[position], letterAt(signature.inputs, position), operation.dtype));
    for (const Value* output : node.outputs()) {
        operation.results.push_back(forms.of(output));
        if (letterAt(signature.outputs, output->position()) == 'T')
            operation.results.back().dtype = operation.dtype;
        else if (node.attributes().contains("dtype") || node.op() == "constant_of_shape" ||
                 findOperator(node.op())->isRandom)
            operation.results.back().dtype = heldAs(forms.of(output).dtype.value_or(DType::Float32));
    }
    if (!node.outputs().empty())
        operation.declaredResult = forms.of(node.output(0)).dtype.value_or(DType::Float32);
    writeOperandCheck(operation);
    for (const Rewrite& rewrite : {formula, rewriteOf(node.op()), formulaOf(node.op()), indexingRewriteOf(node.op()),
                                   newerRewriteOf(node.op())}) {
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
    const auto add = [&](std::string_view theirs, std::string_view letters, AttributeDefs attributes = {}) {
        for (int position = 0; position < countOf(inputs); ++position) {
            if (const char letter = letterAt(letters, position); letter != 'L')
                inputs[position] = conformed(emit, inputs[position], letter, dtype);
        }
        return emit.add(theirs, inputs, std::move(attributes), {written}).front();
    };
    if (op == op::List)
        return inputs.empty() ? add("SequenceEmpty", "", {{"dtype", Attribute(codeOfDType(dtype))}})
                              : add("SequenceConstruct", "T");
    if (op == op::ListSplit)
        return add("SplitToSequence", "Ti", spelledAttributes(emit.owner()));
    if (!inputs.front().form.isList)
        fail("'{}' is a tensor, where a list is needed", inputs.front().name);
    if (op == op::ListLength)
        return add("SequenceLength", "L");
    inputs.front() = emit.cast(inputs.front(), dtype);
    if (op == op::ListConcat)
        return joinList(emit, inputs, written);
    if (op == op::ListInsert)
        return add("SequenceInsert", "LTs");
    return add(op == op::ListErase ? "SequenceErase" : "SequenceAt", "Ls");
}

} // namespace backstep::onnx
