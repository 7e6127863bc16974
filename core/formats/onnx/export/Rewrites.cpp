#include "core/base/Error.h"
#include "core/formats/onnx/Tensors.h"
#include "core/formats/onnx/export/Checks.h"
#include "core/formats/onnx/export/Operators.h"
#include "core/ops/Convention.h"

#include <sstream>

namespace backstep::onnx {
namespace {

Wires writeConstant(Operation& operation)
{
    return {operation.emit.constant(operation.setting<Tensor>("value"))};
}

Wires writeConstantOfShape(Operation& operation)
{
    const auto value = operation.setting<Tensor>("value");
    operation.attributes["value"] = Attribute(value.relabeled(heldAs(value.dtype())).reshaped({1}));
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
    return {operation.emit.add("Identity", operation.inputs)};
}

Wires writeStraightThrough(Operation& operation)
{
    operation.emit.warn("ONNX has no straight_through: the results are the same, but gradients of the file differ");
    return writeFirstInput(operation);
}

Wires writeLogarithm(Operation& operation)
{
    return operation.attributes.contains("base") ? operation.primitives() : operation.plain();
}

Wires writeWhere(Operation& operation)
{
    operation.inputs.front() = operation.emit.cast(operation.inputs.front(), DType::Bool);
    return operation.plain();
}

/// A half is drawn in float32, and may then round up to the bound, which is not in the range.
Wires writeUniform(Operation& operation)
{
    const Emitter& emit = operation.emit;
    const Wire drawn = operation.plain().front();
    if (!isHalf(operation.declaredResult))
        return {drawn};
    const Wire rounded = emit.cast(emit.cast(drawn, operation.declaredResult), drawn.dtype());
    const Wire isInside = emit.test("Less", {rounded, emit.number(operation.setting<double>("high"), drawn.dtype())});
    return {emit.add("Where", {isInside, rounded, emit.number(operation.setting<double>("low"), drawn.dtype())})};
}

Wires writeRounding(Operation& operation)
{
    return isFloat(operation.dtype) ? operation.plain() : writeFirstInput(operation);
}

/// Clip takes only scalar bounds.
Wires writeClip(Operation& operation)
{
    operation.attributes.erase("exclusive");
    const Wires& in = operation.inputs;
    const auto isScalar = [](const Wire& bound) { return !bound.isGiven() || bound.form.rank == 0; };
    return std::all_of(in.begin() + 1, in.end(), isScalar) ? operation.plain() : operation.primitives();
}

/// For floats, Mod has only the sign of the dividend.
Wires writeMod(Operation& operation)
{
    const bool isPlain = operation.setting<std::int64_t>("fmod") != 0 || !isFloat(operation.dtype);
    return isPlain ? operation.plain() : operation.primitives();
}

Wires writePow(Operation& operation)
{
    Wire& exponent = operation.inputs[1];
    exponent = operation.emit.cast(exponent, isFloat(operation.dtype) ? operation.dtype : heldAs(exponent.dtype()));
    return operation.plain();
}

Wires writeSum(Operation& operation)
{
    return operation.dtype == DType::Float32 ? operation.plain() : operation.primitives();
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

/// ONNX wants every ellipsis to cover as many axes, and ONNX Runtime misreads one where the output is left out.
Wires writeEinsum(Operation& operation)
{
    std::string equation = operation.setting<std::string>("equation");
    std::erase(equation, ' ');
    if (equation.find('.') == std::string::npos)
        return operation.plain();
    const std::string left = equation.substr(0, equation.find('-'));
    if (left == equation) {
        std::string once;
        std::ranges::copy_if(left, std::back_inserter(once),
                             [&](char letter) { return letter != ',' && std::ranges::count(left, letter) == 1; });
        std::ranges::sort(once);
        equation += "->..." + once;
    }
    operation.attributes["equation"] = Attribute(equation);

    // By operand: where its ellipsis begins, and how many axes that covers.
    std::map<Wire*, std::pair<int, int>> ellipses;
    int widest = 0;
    std::istringstream terms(left);
    std::string term;
    for (Wire& input : operation.inputs) {
        if (std::getline(terms, term, ',') && input.form.rank && term.find('.') != std::string::npos) {
            ellipses[&input] = {static_cast<int>(term.find('.')), *input.form.rank + 3 - countOf(term)};
            widest = std::max(widest, ellipses[&input].second);
        }
    }
    for (Wire& input : operation.inputs) {
        for (int width = ellipses.contains(&input) ? ellipses[&input].second : widest; width < widest; ++width)
            input = operation.emit.move("Unsqueeze", {input, operation.emit.integers({ellipses[&input].first})});
    }
    return operation.plain();
}

Wires writeSplit(Operation& operation)
{
    operation.attributes.erase("num_outputs");
    if (!operation.hasInput(1))
        operation.attributes["num_outputs"] = Attribute(std::int64_t{countOf(operation.results)});
    return operation.plain();
}

Wires writeSqueeze(Operation& operation)
{
    if (!operation.hasInput(1))
        return operation.plain();
    const Emitter& emit = operation.emit;
    const Wire& x = operation.inputs[0];
    const Wire& axes = operation.inputs[1];
    // ONNX Runtime takes no axes for all axes.
    if (x.form.rank == 0 || (axes.literal.defined() && axes.literal.count() == 0))
        return {x};
    if (operation.setting<std::int64_t>("where_one") == 0)
        return operation.plain();
    const Wire sizes = emit.shapeOf(x);
    const Wire ones = emit.add("Expand", {emit.index(1), emit.shapeOf(sizes)});
    const Wire stays =
        emit.add("ScatterElements", {ones, axes, emit.add("Sub", {emit.add("Gather", {sizes, axes}), emit.index(1)})});
    const Wire kept = emit.add("Gather", {sizes, emit.vector(emit.add("NonZero", {stays}))});
    return {emit.move("Reshape", {x, kept}, {{"allowzero", Attribute(std::int64_t{1})}})};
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
    result.dtype = std::max(heldAs(result.dtype.value_or(DType::Float32)), DType::Int32);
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
    // ONNX Runtime writes the running statistics over these inputs, so it gets copies.
    for (int position = 3; trains && position < countOf(operation.inputs); ++position)
        operation.inputs[position] = operation.emit.add("Mul", {operation.inputs[position], operation.number(1)});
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

Wires writeWindowed(Operation& operation)
{
    const Emitter& emit = operation.emit;
    Wire& x = operation.inputs.front();
    const std::optional<int> fullRank =
        operation.hasInput(1) ? operation.inputs[1].form.rank : 2 + countOf(operation.setting<Dims>("kernel_shape"));
    if (operation.setting<std::int64_t>("optional_batch") == 0 || !x.form.rank || x.form.rank >= fullRank)
        return operation.plain();
    x = emit.move("Unsqueeze", {x, emit.integers({0})});
    Wires results = operation.plain();
    for (Wire& result : results)
        result = emit.move("Squeeze", {result, emit.integers({0})});
    return results;
}

Wires writeResize(Operation& operation)
{
    if (operation.emit.owner().attributes().contains(conventionAttribute)) {
        if (operation.hasInput(3))
            return operation.primitives();
        operation.emit.warn("ONNX resamples an axis whose size the factor leaves unchanged, which PyTorch may copy");
    }
    if (operation.hasInput(2))
        operation.inputs[2] = operation.emit.cast(operation.inputs[2], DType::Float32);
    return operation.plain();
}

} // namespace

Rewrite rewriteOf(std::string_view op)
{
    static const std::map<std::string_view, Wires (*)(Operation&)> rewrites{
        {"average_pool", writeWindowed},
        {"batch_normalization", writeBatchNormalization},
        {"bernoulli", writeBernoulli},
        {"cast_like", writeFirstInput},
        {"ceil", writeRounding},
        {"clip", writeClip},
        {"constant", writeConstant},
        {"constant_of_shape", writeConstantOfShape},
        {"conv", writeWindowed},
        {"conv_transpose", writeWindowed},
        {"detach", writeDetach},
        {"einsum", writeEinsum},
        {"eye_like", writeEyeLike},
        {"floor", writeRounding},
        {"gemm", writeGemm},
        {"layer_normalization", writeLayerNormalization},
        {"log", writeLogarithm},
        {"lp_pool", writeWindowed},
        {"max_pool", writeWindowed},
        {"mean", writeSum},
        {"mod", writeMod},
        {"non_zero", writeNonZero},
        {"pow", writePow},
        {"raise", writeRaise},
        {"random_uniform", writeUniform},
        {"random_uniform_like", writeUniform},
        {"require_range", writeRequireRange},
        {"resize", writeResize},
        {"round", writeRounding},
        {"split", writeSplit},
        {"squeeze", writeSqueeze},
        {"straight_through", writeStraightThrough},
        {"sum", writeSum},
        {"transpose", writeTranspose},
        {"where", writeWhere},
    };
    const auto found = rewrites.find(op);
    return found == rewrites.end() ? nullptr : found->second;
}

} // namespace backstep::onnx
