#include "core/base/Notices.h"
#include "core/formats/tensorflow/Checks.h"
#include "core/formats/tensorflow/Source.h"
#include "core/ops/Checks.h"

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

/// The gradient is that of x * log(1 + y), which would lose the digits of a small y as a value.
Value* multiplyByLogOfOnePlus(const Source& tf)
{
    Value* plain = tf.inItsConvention("xlogy", {tf.input(0), tf("add", {tf.input(1), tf.number(1)})});
    Value* safe = tf("where", {isZero(tf, tf.input(0)), tf.number(0), tf.input(1)});
    return tf("straight_through", {tf("mul", {tf.input(0), tf("log1p", {safe})}), plain});
}

/// Unlike `clip`, it gives a NaN its gradient.
Value* clipByValue(const Source& tf)
{
    Value* capped = tf("where", {tf("greater", {tf.input(0), tf.input(2)}), tf.input(2), tf.input(0)});
    return tf("where", {tf("less", {capped, tf.input(1)}), tf.input(1), capped});
}

Value* truncateQuotient(const Source& tf)
{
    Value* quotient = tf("div", tf.inputs);
    if (!isFloat(tf.dtype()))
        return quotient;
    return tf("where", {tf("less", {quotient, tf.number(0)}), tf.inItsConvention("ceil", {quotient}),
                        tf.inItsConvention("floor", {quotient})});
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

/// TensorFlow gives `silu` and a float64 `tanh` custom gradients, which are the true ones in another form.
bool looksLikeOwnActivation(const Node& node)
{
    const auto isSigmoid = [](const Value* factor) { return factor->node() && factor->node()->op() == "sigmoid"; };
    return node.op() == "tanh" || (node.op() == "mul" && std::ranges::any_of(node.inputs(), isSigmoid));
}

/// This is what a `tf.custom_gradient` leaves in a file, with the name of a Python function.
Values passOnAll(const Source& tf)
{
    Values results = tf.inputs;
    if (!tf.text("_gradient_op_type").starts_with("CustomGradient"))
        return results;
    if (const Node* last = tf.input(0)->node(); last && looksLikeOwnActivation(*last)) {
        sendNotice("a tf.custom_gradient around silu or tanh is taken for TensorFlow's own, and has the true gradient");
        return results;
    }
    for (Value*& result : results)
        result = importing::isList(result) ? result : tf("identity", {result}, {{checkedAttribute, std::int64_t{1}}});
    return results;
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
        {"Angle", "angle"},
        {"Asin", "asin"},
        {"Asinh", "asinh"},
        {"Atan", "atan"},
        {"Atan2", "atan2"},
        {"Atanh", "atanh"},
        {"Ceil", "ceil"},
        {"Complex", "complex"},
        {"ComplexAbs", "abs"},
        {"Conj", "conj"},
        {"Cos", "cos"},
        {"Cosh", "cosh"},
        {"Div", "div"},
        {"Elu", "elu"},
        {"Equal", "equal"},
        {"Erf", "erf"},
        {"Erfc", "erfc"},
        {"Exp", "exp"},
        {"Expm1", "expm1"},
        {"Floor", "floor"},
        {"FloorDiv", "floor_div"},
        {"FloorMod", "mod"},
        {"Greater", "greater"},
        {"GreaterEqual", "greater_or_equal"},
        {"Imag", "imag"},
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
        {"MulNoNan", "mul_no_nan"},
        {"Neg", "neg"},
        {"PreventGradient", "detach"},
        {"Real", "real"},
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
        {"Xlogy", "xlogy"},
    };
    for (const auto& [theirs, ours] : renamed)
        table.rename({theirs}, ours);
    table.rename({"Mod", "TruncateMod"}, "mod", {{"fmod", whole(1)}});
}

/// What a GradientTape inside the model leaves. Most take the function's result, then the gradient that arrives.
void addDerivatives(Table& table)
{
    table.add({"TanhGrad"}, [](const Source& tf) {
        return tf("mul", {tf.input(1), tf.conjugate(tf("sub", {tf.number(1), square(tf, tf.input(0))}))});
    });
    table.add({"SigmoidGrad"}, [](const Source& tf) {
        return tf("mul", {tf.input(1), tf.conjugate(tf("sub", {tf.input(0), square(tf, tf.input(0))}))});
    });
    table.add({"SqrtGrad"}, [](const Source& tf) {
        return tf("mul_no_nan", {tf("div", {tf.number(0.5), tf.input(0)}), tf.input(1)});
    });
    table.add({"ReluGrad"}, [](const Source& tf) {
        return tf("mul", {tf.input(0), tf.cast(tf("greater", {tf.input(1), tf.number(0)}), tf.dtype())});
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
    table.add({"Identity", "Print", "ReadVariableOp", "Snapshot"}, [](const Source& tf) { return tf.input(0); });
    table.add({"Pow"}, [](const Source& tf) {
        if (isInteger(tf.dtype()))
            requireWithin(tf, tf.input(1), tf.index(0), tf.none(), "the exponent of an integer");
        return tf.inItsConvention("pow", tf.inputs);
    });
    table.add({"IdentityN"}, passOnAll);
    table.add({"Cast"}, [](const Source& tf) {
        return tf.attribute("SrcT").types == tf.attribute("DstT").types ? tf.input(0)
                                                                        : tf.cast(tf.input(0), tf.dtype("DstT"));
    });

    table.add({"Maximum"}, [](const Source& tf) { return tf.inItsConvention("max", tf.inputsBetween(0, 2)); });
    table.add({"Minimum"}, [](const Source& tf) { return tf.inItsConvention("min", tf.inputsBetween(0, 2)); });
    table.add({"ClipByValue"}, clipByValue);
    table.add({"Relu6"}, [](const Source& tf) {
        return tf.inItsConvention("clip", {tf.input(0), tf.number(0), tf.number(6)}, {{"exclusive", whole(1)}});
    });
    table.add({"LeakyRelu"},
              [](const Source& tf) { return tf("leaky_relu", tf.inputs, {{"alpha", tf.real("alpha", 0.2)}}); });
    table.add({"Square"}, [](const Source& tf) { return square(tf, tf.input(0)); });
    table.add({"SquaredDifference"}, [](const Source& tf) {
        Value* difference = tf("sub", tf.inputs);
        return tf("mul", {tf.conjugate(difference), difference});
    });
    table.add({"TruncateDiv"}, truncateQuotient);
    table.add({"NotEqual"}, [](const Source& tf) { return tf("not", {tf("equal", tf.inputs)}); });
    table.add({"IsFinite"}, [](const Source& tf) { return isFinite(tf, tf.input(0)); });
    table.add({"DivNoNan"}, [](const Source& tf) { return divideUnless(tf, isZero(tf, tf.input(1))); });
    table.add({"Xdivy"}, [](const Source& tf) { return divideUnless(tf, isZero(tf, tf.input(0))); });
    table.add({"Xlog1py"}, multiplyByLogOfOnePlus);
    table.add({"Select"}, selectRows);
    table.add({"BiasAdd", "BiasAddV1"}, addBias);
    table.add({"RandomStandardNormal", "RandomUniform", "StatelessRandomNormal", "StatelessRandomNormalV2",
               "StatelessRandomUniform", "StatelessRandomUniformV2"},
              drawRandom);
}

} // namespace backstep::tensorflow
