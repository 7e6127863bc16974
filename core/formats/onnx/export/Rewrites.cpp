#include "core/base/Error.h"
#include "core/formats/onnx/Tensors.h"
#include "core/formats/onnx/export/Operators.h"

namespace backstep::onnx {
namespace {

Wires writeConstant(Operation& operation)
{
    return {operation.emit.constant(operation.setting<Tensor>("value"))};
}

Wires writeConstantOfShape(Operation& operation)
{
    operation.attributes["value"] = Attribute(operation.setting<Tensor>("value").reshaped({1}));
    return operation.plain();
}

/// The result is cast to its dtype afterwards.
Wires writeFirstInput(Operation& operation)
{
    return {operation.inputs.front()};
}

Wires writeDetach(Operation& operation)
{
    operation.emit.warn("ONNX has no detach: the results are the same, but gradients of the file flow through it");
    return operation.plain();
}

Wires writeRounding(Operation& operation)
{
    return isFloat(operation.dtype) ? operation.plain() : writeFirstInput(operation);
}

/// Clip takes only scalar bounds.
Wires writeClip(Operation& operation)
{
    const Wires& in = operation.inputs;
    if (std::all_of(in.begin() + 1, in.end(),
                    [](const Wire& bound) { return !bound.isGiven() || bound.form.rank == 0; }))
        return operation.plain();
    const Wire raised = operation.hasInput(1) ? operation.emit.add("Max", {in[0], in[1]}) : in[0];
    return {operation.hasInput(2) ? operation.emit.add("Min", {raised, in[2]}) : raised};
}

/// For floats, Mod has only the sign of the dividend.
Wires writeMod(Operation& operation)
{
    if (!isFloat(operation.dtype) || operation.setting<std::int64_t>("fmod") != 0)
        return operation.plain();
    const Emitter& emit = operation.emit;
    const Wire& divisor = operation.inputs[1];
    operation.attributes["fmod"] = Attribute(std::int64_t{1});
    const Wire rest = operation.plain().front();
    const Wire isOpposite =
        emit.test("Less", {emit.add("Mul", {rest, emit.add("Sign", {divisor})}), operation.number(0)});
    return {emit.add("Where", {isOpposite, emit.add("Add", {rest, divisor}), rest})};
}

Wires writePow(Operation& operation)
{
    if (isFloat(operation.dtype))
        operation.inputs[1] = operation.emit.cast(operation.inputs[1], operation.dtype);
    return operation.plain();
}

Wires writeSum(Operation& operation)
{
    if (operation.dtype == DType::Float32)
        return operation.plain();
    Wire total = operation.inputs.front();
    for (const Wire& term : ArrayRef<Wire>(operation.inputs).slice(1))
        total = operation.emit.add("Add", {total, term});
    if (operation.emit.owner().op() == "mean")
        total = operation.emit.add("Div", {total, operation.number(countOf(operation.inputs))});
    return {total};
}

/// Gemm takes only matrices of floats.
Wires writeGemm(Operation& operation)
{
    const Emitter& emit = operation.emit;
    const Wires& in = operation.inputs;
    if (isFloat(operation.dtype) && in[0].form.rank == 2)
        return operation.plain();
    const auto oriented = [&](const Wire& x, const char* flag) {
        if (operation.setting<std::int64_t>(flag) == 0 || x.form.rank == 1)
            return x;
        return x.form.rank == 2 || &x == &in[1] ? emit.add("Transpose", {x})
                                                : emit.add("Einsum", {x}, {{"equation", Attribute("...ij->...ji")}});
    };
    const auto scaled = [&](const Wire& x, const char* name) {
        const double factor = operation.setting<double>(name);
        const DType real = isFloat(x.dtype()) ? x.dtype() : DType::Float64;
        return factor == 1 ? x : emit.cast(emit.add("Mul", {emit.cast(x, real), emit.number(factor, real)}), x.dtype());
    };
    const Wire product = scaled(emit.add("MatMul", {oriented(in[0], "transA"), oriented(in[1], "transB")}), "alpha");
    if (!operation.hasInput(2) || operation.setting<double>("beta") == 0)
        return {product};
    return {emit.add("Add", {product, scaled(in[2], "beta")})};
}

Wires writeSplit(Operation& operation)
{
    operation.attributes.erase("num_outputs");
    if (!operation.hasInput(1))
        operation.attributes["num_outputs"] = Attribute(std::int64_t{countOf(operation.results)});
    return operation.plain();
}

/// ONNX Runtime takes no axes for all axes.
Wires writeSqueeze(Operation& operation)
{
    const bool hasNoAxes =
        operation.hasInput(1) && operation.inputs[1].literal.defined() && operation.inputs[1].literal.count() == 0;
    return hasNoAxes ? writeFirstInput(operation) : operation.plain();
}

Wires writeTranspose(Operation& operation)
{
    if (!operation.attributes.contains("perm"))
        return operation.plain();
    Dims order = operation.setting<Dims>("perm");
    for (std::int64_t& axis : order)
        axis = normalizeAxis(axis, countOf(order));
    operation.attributes["perm"] = Attribute(order);
    return order.empty() ? writeFirstInput(operation) : operation.plain();
}

Wires writeNonZero(Operation& operation)
{
    if (operation.dtype == DType::Float64)
        operation.inputs[0] = operation.emit.cast(operation.inputs[0], DType::Bool);
    return operation.plain();
}

Wires writeEyeLike(Operation& operation)
{
    Form& result = operation.results.front();
    result.dtype = std::max(result.dtype, std::optional(DType::Int32));
    operation.attributes["dtype"] = Attribute(codeOfDType(*result.dtype));
    return operation.plain();
}

/// ONNX's own expansion of Bernoulli gives 1 with probability 1 - p.
Wires writeBernoulli(Operation& operation)
{
    operation.attributes.erase("dtype");
    const Wire drawn = operation.emit.add("RandomUniformLike", operation.inputs, operation.attributes);
    return {operation.emit.test("Less", {drawn, operation.inputs[0]})};
}

/// In training there are always three results, and otherwise one.
Wires writeBatchNormalization(Operation& operation)
{
    const bool trains = operation.setting<std::int64_t>("training_mode") != 0;
    operation.results.assign(trains ? 3 : 1, {operation.dtype});
    Wires results = operation.plain();
    results.insert(results.end(), operation.inputs.begin() + 3, operation.inputs.end());
    return results;
}

Wires writeLayerNormalization(Operation& operation)
{
    for (int position = 1; position < countOf(operation.results); ++position)
        operation.results[position].dtype = DType::Float32;
    return operation.plain();
}

Wires writeRmsNormalization(Operation& operation)
{
    const Emitter& emit = operation.emit;
    const Wire& x = operation.inputs[0];
    const std::int64_t axis = operation.setting<std::int64_t>("axis");
    const Wire end = axis < 0 ? emit.number(0, DType::Int64)
                              : emit.add("Size", {emit.add("Shape", {x}, {}, {{DType::Int64}}).front()});
    const Wire axes = emit.add("Range", {emit.constant(Tensor::scalar(axis)), end, emit.number(1, DType::Int64)});
    const Wire square = emit.add("ReduceMean", {emit.add("Mul", {x, x}), axes}, {}, {{operation.dtype}}).front();
    const Wire root =
        emit.add("Sqrt", {emit.add("Add", {square, operation.number(operation.setting<double>("epsilon"))})});
    return {emit.add("Mul", {emit.add("Div", {x, root}), operation.inputs[1]})};
}

Wires writeSwish(Operation& operation)
{
    const Emitter& emit = operation.emit;
    const Wire& x = operation.inputs[0];
    const double alpha = operation.setting<double>("alpha");
    return {
        emit.add("Mul", {x, emit.add("Sigmoid", {alpha == 1 ? x : emit.add("Mul", {x, operation.number(alpha)})})})};
}

} // namespace

Rewrite rewriteOf(std::string_view op)
{
    static const std::map<std::string_view, Rewrite> rewrites{
        {"batch_normalization", writeBatchNormalization},
        {"bernoulli", writeBernoulli},
        {"cast_like", writeFirstInput},
        {"ceil", writeRounding},
        {"clip", writeClip},
        {"constant", writeConstant},
        {"constant_of_shape", writeConstantOfShape},
        {"detach", writeDetach},
        {"eye_like", writeEyeLike},
        {"floor", writeRounding},
        {"gemm", writeGemm},
        {"layer_normalization", writeLayerNormalization},
        {"mean", writeSum},
        {"mod", writeMod},
        {"non_zero", writeNonZero},
        {"pow", writePow},
        {"rms_normalization", writeRmsNormalization},
        {"round", writeRounding},
        {"split", writeSplit},
        {"squeeze", writeSqueeze},
        {"sum", writeSum},
        {"swish", writeSwish},
        {"transpose", writeTranspose},
    };
    const auto found = rewrites.find(op);
    return found == rewrites.end() ? nullptr : found->second;
}

} // namespace backstep::onnx
