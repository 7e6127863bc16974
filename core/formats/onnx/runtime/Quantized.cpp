// What the quantisers write. Most of these dequantize their operands, compute in floats, and quantize the result.

#include "core/formats/onnx/runtime/RuntimeOperators.h"

namespace backstep::onnx {
namespace {

/// The input at `position`, whose scale and zero point follow it.
Value* dequantizedInput(const Source& source, int position)
{
    return source.builder.add("dequantized", "dequantize_linear",
                              {source.input(position), source.input(position + 1), source.optionalInput(position + 2)});
}

/// The result's scale is the input at `position`. With no zero point after that, it has the dtype of `like`.
Values quantizedResult(const Source& source, Value* y, int position, Value* like)
{
    const Builder& build = source.builder;
    Value* zeroPoint = source.optionalInput(position + 1);
    if (zeroPoint->isNone())
        zeroPoint = build.real("zero_point", 0, like);
    return {build.add("quantized", "quantize_linear", {y, source.input(position), zeroPoint})};
}

/// "Add" for com.microsoft.QLinearAdd.
std::string floatOperatorOf(const Source& source)
{
    return source.op.substr(std::string_view("com.microsoft.QLinear").size());
}

/// Runs `compute` on an image with its channels first, whichever way `x` has them.
Value* withChannelsFirst(const Builder& build, Value* x, bool hasChannelsLast,
                         const std::function<Value*(Value*)>& compute)
{
    if (!hasChannelsLast)
        return compute(x);
    return transposed(build, "channels_last", compute(transposed(build, "channels_first", x, {0, 3, 1, 2})),
                      {0, 2, 3, 1});
}

Values lowerQuantizedUnary(Source& source)
{
    // A softmax says which opset's meaning its axis has, and a mean keeps its axes in an attribute.
    source.opset = source.takeInteger("opset", source.op.ends_with("ReduceMean") ? 13 : source.opset);
    if (source.op.ends_with("Softmax"))
        source.attributes.try_emplace("axis", Attribute(std::int64_t{-1}));
    Value* y =
        withChannelsFirst(source.builder, dequantizedInput(source, 0), source.takeInteger("channels_last", 0) != 0,
                          [&](Value* x) { return lowerAs(source, floatOperatorOf(source), {x}); });
    return quantizedResult(source, y, 3, source.input(0));
}

Values lowerQuantizedBinary(Source& source)
{
    Value* y = lowerAs(source, floatOperatorOf(source), {dequantizedInput(source, 0), dequantizedInput(source, 3)});
    return quantizedResult(source, y, 6, source.input(0));
}

Values lowerQuantizedWhere(Source& source)
{
    Value* y = lowerAs(source, "Where", {source.input(0), dequantizedInput(source, 1), dequantizedInput(source, 4)});
    return quantizedResult(source, y, 7, source.input(1));
}

Values lowerQuantizedConcat(Source& source)
{
    Values parts;
    for (int position = 2; position < countOf(source.inputs); position += 3)
        parts.push_back(dequantizedInput(source, position));
    return quantizedResult(source, lowerAs(source, "Concat", parts), 0, source.input(2));
}

/// ONNX's own operator `op`, whose first input and result may have their channels last.
Values lowerWithLayout(Source& source, std::string_view op, bool hasChannelsLast)
{
    return {withChannelsFirst(source.builder, source.input(0), hasChannelsLast, [&](Value* x) {
        Values inputs = source.inputs;
        inputs.front() = x;
        return lowerAs(source, op, inputs);
    })};
}

Values lowerQuantizedGemm(Source& source)
{
    const Builder& build = source.builder;
    const auto operand = [&](int position, std::string_view flag) {
        Value* x = source.input(position);
        return source.takeInteger(flag, 0) != 0 ? transposed(build, "transposed", x, {1, 0}) : x;
    };
    const double alpha = source.take<double>("alpha").value_or(1);
    Value* sums = lowerAs(source, "MatMulInteger",
                          {operand(0, "transA"), operand(3, "transB"), source.input(2), source.input(5)});
    sums = plusOptional(build, "biased", sums, source.optionalInput(6));
    Value* scale = build.add("scale", "mul", {source.input(1), source.input(4)});
    scale = build.add("scale", "mul", {scale, build.real("alpha", alpha, scale)});
    Value* y = build.add("product", "mul", {build.add("float_sums", "cast_like", {sums, scale}), scale});
    return source.optionalInput(7)->isNone() ? Values{y} : quantizedResult(source, y, 7, source.input(0));
}

Values lowerIntegerProductToFloat(Source& source)
{
    Value* product = scaledIntegerProduct(
        source.builder, {source.input(0), source.input(1), source.optionalInput(4), source.optionalInput(5)},
        source.input(2), source.input(3));
    return {plusOptional(source.builder, "biased", product, source.optionalInput(6))};
}

/// The levels, the scale and the zero point that cover the range of `x`.
Values quantizedDynamically(const Builder& build, Value* x)
{
    const Values results = build.part("quantize").principal("dynamic_quantize_linear", {x}, {}, 3)->outputs();
    return {build.named(results[0], "levels"), build.named(results[1], "scale"), build.named(results[2], "zero_point")};
}

Values lowerDynamicProduct(Source& source)
{
    const Values left = quantizedDynamically(source.builder, source.input(0));
    Value* product = scaledIntegerProduct(source.builder, {left[0], source.input(1), left[2], source.optionalInput(3)},
                                          left[1], source.input(2));
    return {plusOptional(source.builder, "biased", product, source.optionalInput(4))};
}

/// The weights are [direction, input, gates], with a scale and a zero point for each direction or each column.
/// The whole sequence is rounded once, and the hidden state on every trip.
Values lowerDynamicLstm(Source& source)
{
    constexpr int firstScale = 8;
    const Builder& build = source.builder;
    const auto rounded = [](const Builder& where, Value* x) {
        return where.add("rounded", "dequantize_linear", quantizedDynamically(where, x));
    };
    for (const int weights : {1, 2}) {
        const auto spread = [&](std::string_view role, int position) {
            return build.add(role, "reshape", {source.input(position), build.integers("sizes", {0, 1, -1})});
        };
        Value* scale = spread("scale", firstScale + 2 * (weights - 1));
        Value* zeroPoint = build.add("zero_point", "cast_like", {spread("zero", firstScale + 2 * weights - 1), scale});
        Value* levels = build.add("levels", "cast_like", {source.input(weights), scale});
        Value* floats = build.add("weights", "mul", {build.add("centred", "sub", {levels, zeroPoint}), scale});
        source.setInput(weights, transposed(build, "weights", floats, {0, 2, 1}));
    }
    source.setInput(0, rounded(build, source.input(0)));
    source.inputs.resize(firstScale);
    source.op = "LSTM";
    return lowerRecurrentWith(source, rounded);
}

/// Bytes to their groups of `bits`, lowest first, as `rows` rows of int32.
Value* unpackedBits(const Builder& build, Value* bytes, std::int64_t rows, std::int64_t bits)
{
    Dims weights;
    for (std::int64_t shift = 0; shift < 8; shift += bits)
        weights.push_back(std::int64_t{1} << shift);
    const auto int32s = [&](std::string_view role, const Dims& numbers) {
        return build.constant(role, Tensor::fromInts(DType::Int32, {countOf(numbers)}, numbers));
    };
    Value* column = build.add("bytes", "reshape", {bytes, build.integers("sizes", {rows, -1, 1})});
    Value* wide = build.add("bytes", "cast", {column}, {{"to", std::string("int32")}});
    Value* shifted = build.add("shifted", "div", {wide, int32s("shifts", weights)});
    Value* levels = build.add("levels", "mod", {shifted, int32s("level_count", {std::int64_t{1} << bits})});
    return build.add("levels", "reshape", {levels, build.integers("sizes", {rows, -1})});
}

/// Weights of a few bits, with a scale and a zero point for each block of a row.
Values lowerBlockProduct(Source& source)
{
    const Builder& build = source.builder;
    refuseInput(source, 4, "g_idx");
    const std::int64_t depth = source.takeInteger("K", 0);
    const std::int64_t rows = source.takeInteger("N", 0);
    const std::int64_t block = source.takeInteger("block_size", 0);
    const std::int64_t bits = source.takeInteger("bits", 4);
    if (depth < 1 || rows < 1 || block < 1 || (bits != 2 && bits != 4 && bits != 8))
        fail("K, N and block_size must be 1 or more, and bits 2, 4 or 8");
    // It only allows the runtime to round the other operand.
    source.attributes.erase("accuracy_level");
    const auto firstColumns = [&](Value* x, std::int64_t count) {
        return build.add(
            "used", "slice",
            {x, build.integers("start", {0}), build.integers("end", {count}), build.integers("axes", {1})});
    };
    const auto byBlock = [&](std::string_view role, Value* x, std::int64_t size) {
        return build.add(role, "reshape", {x, build.integers("sizes", {rows, -1, size})});
    };

    Value* scales = byBlock("scales", source.input(2), 1);
    Value* zeroPoints = source.optionalInput(3);
    if (zeroPoints->isNone()) {
        zeroPoints = build.real("zero_point", static_cast<double>(std::int64_t{1} << (bits - 1)), scales);
    } else {
        if (!zeroPoints->stored())
            zeroPoints = firstColumns(unpackedBits(build, zeroPoints, rows, bits), (depth - 1) / block + 1);
        zeroPoints = build.add("zero_points", "cast_like", {byBlock("zero_points", zeroPoints, 1), scales});
    }
    Value* levels = byBlock("levels", unpackedBits(build, source.input(1), rows, bits), block);
    Value* centred = build.add("centred", "sub", {build.add("levels", "cast_like", {levels, scales}), zeroPoints});
    Value* weights = build.add("weights", "reshape",
                               {build.add("weights", "mul", {centred, scales}), build.integers("sizes", {0, -1})});
    Value* product = lowerAs(source, "MatMul",
                             {source.input(0), transposed(build, "weights", firstColumns(weights, depth), {1, 0})});
    return {plusOptional(build, "biased", product, source.optionalInput(5))};
}

} // namespace

std::vector<NamedLowering> quantizedLowerings()
{
    return {
        {"DequantizeLinear", [](Source& source) { return lowerWithLayout(source, "DequantizeLinear", false); }},
        {"DynamicQuantizeLSTM", lowerDynamicLstm},
        {"DynamicQuantizeMatMul", lowerDynamicProduct},
        {"MatMulIntegerToFloat", lowerIntegerProductToFloat},
        {"MatMulNBits", lowerBlockProduct},
        {"NhwcMaxPool", [](Source& source) { return lowerWithLayout(source, "MaxPool", true); }},
        {"QGemm", lowerQuantizedGemm},
        {"QLinearAdd", lowerQuantizedBinary},
        {"QLinearAveragePool", lowerQuantizedUnary},
        {"QLinearConcat", lowerQuantizedConcat},
        {"QLinearConv",
         [](Source& source) {
             return lowerWithLayout(source, "QLinearConv", source.takeInteger("channels_last", 0) != 0);
         }},
        {"QLinearGlobalAveragePool", lowerQuantizedUnary},
        {"QLinearLeakyRelu", lowerQuantizedUnary},
        {"QLinearMul", lowerQuantizedBinary},
        {"QLinearReduceMean", lowerQuantizedUnary},
        {"QLinearSigmoid", lowerQuantizedUnary},
        {"QLinearSoftmax", lowerQuantizedUnary},
        {"QLinearWhere", lowerQuantizedWhere},
        {"QuantizeLinear", [](Source& source) { return lowerWithLayout(source, "QuantizeLinear", false); }},
    };
}

} // namespace backstep::onnx
