#include "core/formats/tensorflow/Source.h"

namespace backstep::tensorflow {
namespace {

Value* isZero(const Source& tf, Value* x)
{
    return tf("equal", {x, tf.number(0)});
}

Value* isFinite(const Source& tf, Value* x)
{
    return tf("not", {tf("or", {tf("is_nan", {x}), tf("is_inf", {x})})});
}

Value* square(const Source& tf, Value* x)
{
    return tf("mul", {x, x});
}

/// a / b, and 0 with no gradient where `isSkipped`.
Value* divideUnless(const Source& tf, Value* isSkipped)
{
    Value* divisor = tf("where", {isSkipped, tf.number(1), tf.input(1)});
    return tf("where", {isSkipped, tf.number(0), tf("div", {tf.input(0), divisor})});
}

Value* multiplyNoNan(const Source& tf)
{
    Value* isSkipped = tf("and", {isZero(tf, tf.input(1)), tf("not", {isFinite(tf, tf.input(0))})});
    return tf("mul", {tf("where", {isSkipped, tf.number(0), tf.input(0)}), tf.input(1)});
}

Value* multiplyByLog(const Source& tf)
{
    const bool addsOne = tf.op() == "Xlog1py";
    Value* safe = tf("where", {isZero(tf, tf.input(0)), tf.number(addsOne ? 0 : 1), tf.input(1)});
    return tf("mul", {tf.input(0), tf(addsOne ? "log1p" : "log", {safe})});
}

/// The older Select lines a vector of conditions up with the first axis.
Value* selectRows(const Source& tf)
{
    Value* sizes = tf.shapeOf(tf.input(0));
    Value* missing = tf("sub", {tf.shapeOf(tf.shapeOf(tf.input(1))), tf.shapeOf(sizes)});
    Value* condition = tf.reshape(tf.input(0), tf.join({sizes, tf.filled(missing, 1, DType::Int64)}));
    return tf("where", {condition, tf.input(1), tf.input(2)});
}

Value* addBias(const Source& tf)
{
    if (!tf.text("data_format").starts_with("NC"))
        return tf("add", {tf.input(0), tf.input(1)});
    Value* ones = tf.filled(tf.shapeOf(tf.shapeOf(tf.input(0), 2)), 1, DType::Int64);
    return tf("add", {tf.input(0), tf.reshape(tf.input(1), tf.join({tf.indices({-1}), ones}))});
}

Value* drawRandom(const Source& tf)
{
    const bool isUniform = tf.op().find("Uniform") != std::string_view::npos;
    return tf(isUniform ? "random_uniform_like" : "random_normal_like", {tf.filled(tf.input(0), 0, tf.dtype("dtype"))});
}

void addRenamed(Table& table)
{
    static const std::map<std::string_view, std::string_view> renamed{
        {"Abs", "abs"},
        {"Acos", "acos"},
        {"Acosh", "acosh"},
        {"Add", "add"},
        {"AddN", "sum"},
        {"AddV2", "add"},
        {"Asin", "asin"},
        {"Asinh", "asinh"},
        {"Atan", "atan"},
        {"Atan2", "atan2"},
        {"Atanh", "atanh"},
        {"Ceil", "ceil"},
        {"ClipByValue", "clip"},
        {"Cos", "cos"},
        {"Cosh", "cosh"},
        {"Div", "div"},
        {"Elu", "elu"},
        {"Equal", "equal"},
        {"Erf", "erf"},
        {"Exp", "exp"},
        {"Expm1", "expm1"},
        {"Floor", "floor"},
        {"FloorDiv", "floor_div"},
        {"FloorMod", "mod"},
        {"Greater", "greater"},
        {"GreaterEqual", "greater_or_equal"},
        {"Inv", "reciprocal"},
        {"IsInf", "is_inf"},
        {"IsNan", "is_nan"},
        {"Less", "less"},
        {"LessEqual", "less_or_equal"},
        {"Lgamma", "lgamma"},
        {"Log", "log"},
        {"Log1p", "log1p"},
        {"LogSoftmax", "log_softmax"},
        {"LogicalAnd", "and"},
        {"LogicalNot", "not"},
        {"LogicalOr", "or"},
        {"Mul", "mul"},
        {"Neg", "neg"},
        {"Pow", "pow"},
        {"PreventGradient", "detach"},
        {"RealDiv", "div"},
        {"Reciprocal", "reciprocal"},
        {"Relu", "relu"},
        {"Rint", "round"},
        {"Round", "round"},
        {"Rsqrt", "rsqrt"},
        {"SelectV2", "where"},
        {"Selu", "selu"},
        {"Sigmoid", "sigmoid"},
        {"Sign", "sign"},
        {"Sin", "sin"},
        {"Sinh", "sinh"},
        {"Softmax", "softmax"},
        {"Softplus", "softplus"},
        {"Softsign", "softsign"},
        {"Sqrt", "sqrt"},
        {"StopGradient", "detach"},
        {"Sub", "sub"},
        {"Tan", "tan"},
        {"Tanh", "tanh"},
    };
    for (const auto& [theirs, ours] : renamed)
        table.rename({theirs}, ours);
    table.rename({"Mod", "TruncateMod"}, "mod", {{"fmod", whole(1)}});
}

/// What a GradientTape inside the model leaves. Most take the function's result, then the gradient that arrives.
void addDerivatives(Table& table)
{
    table.add({"TanhGrad"}, [](const Source& tf) {
        return tf("mul", {tf.input(1), tf("sub", {tf.number(1), square(tf, tf.input(0))})});
    });
    table.add({"SigmoidGrad"}, [](const Source& tf) {
        return tf("mul", {tf.input(1), tf("sub", {tf.input(0), square(tf, tf.input(0))})});
    });
    table.add({"SqrtGrad"},
              [](const Source& tf) { return tf("div", {tf.input(1), tf("add", {tf.input(0), tf.input(0)})}); });
    table.add({"ReluGrad"}, [](const Source& tf) {
        return tf("where", {tf("greater", {tf.input(1), tf.number(0)}), tf.input(0), tf.number(0)});
    });
    table.add({"SoftplusGrad"},
              [](const Source& tf) { return tf("mul", {tf.input(0), tf("sigmoid", {tf.input(1)})}); });
}

} // namespace

void addElementwise(Table& table)
{
    addRenamed(table);
    addDerivatives(table);
    // Freezing may leave a ReadVariableOp of what is now a constant.
    table.add({"CheckNumerics", "CheckNumericsV2", "EnsureShape", "Identity", "Print", "ReadVariableOp", "Snapshot"},
              [](const Source& tf) { return tf.input(0); });
    table.add({"IdentityN"}, [](const Source& tf) { return tf.inputs; });
    table.add({"Cast"}, [](const Source& tf) {
        return tf.attribute("SrcT").types == tf.attribute("DstT").types ? tf.input(0)
                                                                        : tf.cast(tf.input(0), tf.dtype("DstT"));
    });

    // At a tie TensorFlow gives all of the gradient to the first input, as `clip` does and `max` does not.
    table.add({"Maximum"}, [](const Source& tf) { return tf("clip", {tf.input(0), tf.input(1)}); });
    table.add({"Minimum"}, [](const Source& tf) { return tf("clip", {tf.input(0), tf.none(), tf.input(1)}); });
    table.add({"Relu6"}, [](const Source& tf) {
        return tf("clip", {tf.input(0), tf.number(0), tf.number(6)}, {{"exclusive", whole(1)}});
    });
    table.add({"LeakyRelu"},
              [](const Source& tf) { return tf("leaky_relu", tf.inputs, {{"alpha", tf.real("alpha", 0.2)}}); });
    table.add({"Square"}, [](const Source& tf) { return square(tf, tf.input(0)); });
    table.add({"SquaredDifference"}, [](const Source& tf) { return square(tf, tf("sub", tf.inputs)); });
    table.add({"Erfc"}, [](const Source& tf) { return tf("sub", {tf.number(1), tf("erf", tf.inputs)}); });
    table.add({"TruncateDiv"}, [](const Source& tf) {
        Value* quotient = tf("div", tf.inputs);
        return isFloat(tf.dtype()) ? tf("mul", {tf("sign", {quotient}), tf("floor", {tf("abs", {quotient})})})
                                   : quotient;
    });
    table.add({"NotEqual"}, [](const Source& tf) { return tf("not", {tf("equal", tf.inputs)}); });
    table.add({"IsFinite"}, [](const Source& tf) { return isFinite(tf, tf.input(0)); });
    table.add({"DivNoNan"}, [](const Source& tf) { return divideUnless(tf, isZero(tf, tf.input(1))); });
    table.add({"Xdivy"}, [](const Source& tf) { return divideUnless(tf, isZero(tf, tf.input(0))); });
    table.add({"MulNoNan"}, multiplyNoNan);
    table.add({"Xlogy", "Xlog1py"}, multiplyByLog);
    table.add({"Select"}, selectRows);
    table.add({"BiasAdd", "BiasAddV1"}, addBias);
    table.add({"RandomStandardNormal", "RandomUniform", "StatelessRandomNormal", "StatelessRandomNormalV2",
               "StatelessRandomUniform", "StatelessRandomUniformV2"},
              drawRandom);
}

} // namespace backstep::tensorflow
