#include "core/formats/torch/aten/Kernels.h"
#include "core/formats/torch/aten/table/DispatchForms.h"

#include <numbers>

namespace backstep::aten {
namespace {

Symbol oneMinus(const Emitter& emit, const Symbol& x)
{
    return emit("rsub", {x, 1});
}

Symbol eluSlope(const Arguments& a)
{
    const Symbol& x = a["self_or_result"];
    const double limit = a.real("alpha") * a.real("scale");
    // The exponential of a positive number could overflow, and so put a NaN into the second derivative.
    const Symbol negative = a("where", {a("lt", {x, 0}), x, 0});
    const Symbol aboveLimit = a.flag("is_result")
                                  ? a("add", {negative, limit})
                                  : a("mul", {a("exp", {a("mul", {negative, a["input_scale"]})}), limit});
    return a("where", {a("le", {x, 0}), a("mul", {aboveLimit, a["input_scale"]}), a["scale"]});
}

Symbol geluSlope(const Arguments& a)
{
    constexpr double rootOfTwoOverPi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    constexpr double cubicWeight = 0.044715;
    const Symbol& x = a["self"];
    const Symbol square = a("mul", {x, x});
    Symbol step;
    Symbol stepSlope;
    if (a.text("approximate") == "tanh") {
        const auto polynomial = [&](double weight) {
            return a("mul", {a("add", {a("mul", {square, weight}), 1}), rootOfTwoOverPi});
        };
        step = a("tanh", {a("mul", {x, polynomial(cubicWeight)})});
        stepSlope = a("mul", {oneMinus(a, a("mul", {step, step})), polynomial(3 * cubicWeight)});
    } else {
        step = a("erf", {a("div", {x, std::numbers::sqrt2})});
        stepSlope = a("mul", {a("exp", {a("mul", {square, -0.5})}), rootOfTwoOverPi});
    }
    return a("mul", {a("add", {a("add", {step, 1}), a("mul", {x, stepSlope})}), 0.5});
}

Symbol siluSlope(const Arguments& a)
{
    const Symbol gate = a("sigmoid", {a["self"]});
    return a("mul", {gate, a("add", {a("mul", {a["self"], oneMinus(a, gate)}), 1})});
}

Symbol mishSlope(const Arguments& a)
{
    const Symbol& x = a["self"];
    const Symbol gate = a("tanh", {a("softplus", {x})});
    return a("add", {gate, a("mul", {a("mul", {x, a("sigmoid", {x})}), oneMinus(a, a("mul", {gate, gate}))})});
}

Symbol softplusSlope(const Arguments& a)
{
    const Symbol scaled = a("mul", {a["self"], a["beta"]});
    return a("where", {a("gt", {scaled, a["threshold"]}), 1, a("sigmoid", {scaled})});
}

Symbol gluGradient(const Arguments& a)
{
    const Symbols halves = unpack(a.builder(), a("chunk", {a["self"], 2, a["dim"]}), 2);
    const Symbol gate = a("sigmoid", {halves[1]});
    const Symbol ofValue = a("mul", {a.at(0), gate});
    return a("cat", {listOf({ofValue, a("mul", {a("mul", {ofValue, halves[0]}), oneMinus(a, gate)})}), a["dim"]});
}

/// The gradient is the arriving one, which comes first, times what `slope` gives.
void addSlope(Table& table, const char* name, const char* rest, const Lowering& slope)
{
    table.add(name, fmt::format("grad_output:t {}", rest),
              asOneKernel([slope](const Arguments& a) { return a("mul", {a.at(0), slope(a)}); }));
}

/// Where an activation is flat its gradient is 0, even if a NaN arrives.
Symbol zeroWhere(const Arguments& a, const Symbol& isFlat, const Symbol& gradient)
{
    return a("where", {isFlat, 0, gradient});
}

Symbol isOutside(const Arguments& a, const Operand& low, const Operand& high)
{
    return a("logical_or", {a("le", {a["self"], low}), a("ge", {a["self"], high})});
}

void addSmoothActivations(Table& table)
{
    addSlope(table, "sigmoid_backward", "output:t",
             [](const Arguments& a) { return a("conj", {a("mul", {oneMinus(a, a["output"]), a["output"]})}); });
    addSlope(table, "tanh_backward", "output:t",
             [](const Arguments& a) { return a("conj", {oneMinus(a, a("mul", {a["output"], a["output"]}))}); });
    addSlope(table, "elu_backward", "alpha scale input_scale is_result self_or_result:t", eluSlope);
    addSlope(table, "gelu_backward", "self approximate='none'", geluSlope);
    addSlope(table, "silu_backward", "self", siluSlope);
    addSlope(table, "mish_backward", "self", mishSlope);
    addSlope(table, "softplus_backward", "self beta:n threshold:n", softplusSlope);
    addSlope(table, "log_sigmoid_backward", "self (buffer)",
             [](const Arguments& a) { return a("sigmoid", {a("neg", {a["self"]})}); });
    table.add("glu_backward", "grad_output:t self dim:i", asOneKernel(gluGradient));

    const char* const ofSoftmax = "grad_output:t output:t dim:i input_dtype:i";
    table.add("_softmax_backward_data", ofSoftmax, asOneKernel([](const Arguments& a) {
                  const Symbol mean = a("sum", {a("mul", {a.at(0), a["output"]}), a["dim"], true});
                  return a.castToCode(a("mul", {a["output"], a("sub", {a.at(0), mean})}), a["input_dtype"]);
              }));
    table.add("_log_softmax_backward_data", ofSoftmax, asOneKernel([](const Arguments& a) {
                  const Symbol shares = a("mul", {a("exp", {a["output"]}), a("sum", {a.at(0), a["dim"], true})});
                  return a.castToCode(a("sub", {a.at(0), shares}), a["input_dtype"]);
              }));
}

void addPiecewiseActivations(Table& table)
{
    table.add("threshold_backward", "grad_output:t self threshold:n",
              [](const Arguments& a) { return zeroWhere(a, a("le", {a["self"], a["threshold"]}), a.at(0)); });
    table.add("leaky_relu_backward", "grad_output:t self negative_slope:n (self_is_result)", [](const Arguments& a) {
        return a("where", {a("gt", {a["self"], 0}), a.at(0), a("mul", {a.at(0), a["negative_slope"]})});
    });
    table.add("_prelu_kernel_backward", "grad_output:t self weight:t", [](const Arguments& a) {
        const Symbol isPositive = a("gt", {a["self"], 0});
        return tupleOf({a("where", {isPositive, a.at(0), a("mul", {a.at(0), a["weight"]})}),
                        zeroWhere(a, isPositive, a("mul", {a.at(0), a["self"]}))});
    });
    table.add("hardtanh_backward", "grad_output:t self min_val:n max_val:n",
              [](const Arguments& a) { return zeroWhere(a, isOutside(a, a["min_val"], a["max_val"]), a.at(0)); });
    table.add("hardsigmoid_backward", "grad_output:t self",
              [](const Arguments& a) { return zeroWhere(a, isOutside(a, -3, 3), a("div", {a.at(0), 6})); });
    table.add("hardswish_backward", "grad_output:t self", asOneKernel([](const Arguments& a) {
                  const Symbol& x = a["self"];
                  const Symbol slope = a("where", {a("lt", {x, 3}), a("add", {a("div", {x, 3}), 0.5}), 1});
                  return zeroWhere(a, a("le", {x, -3}), a("mul", {a.at(0), slope}));
              }));
    for (const auto& [name, signature] : {std::pair("hardshrink_backward", "grad_out:t self lambd:n"),
                                          {"softshrink_backward", "grad_output:t self lambd:n"}}) {
        table.add(name, signature, [](const Arguments& a) {
            return zeroWhere(a, a("le", {a("abs", {a["self"]}), a["lambd"]}), a.at(0));
        });
    }
    addSlope(table, "native_dropout_backward", "mask:t scale:n",
             [](const Arguments& a) { return a("mul", {a.castLike(a["mask"], a.at(0)), a["scale"]}); });
}

/// A loss whose `slope` is that of each element, before the reduction.
void addLossSlope(Table& table, const char* name, const char* rest, const Lowering& slope)
{
    addSlope(table, name, fmt::format("self target:t {}", rest).c_str(), [slope](const Arguments& a) {
        const Symbol slopes = slope(a);
        return a.integer("reduction") == 1 ? a("div", {slopes, a("numel", {a["self"]})}) : slopes;
    });
}

Symbol errorWithin(const Arguments& a, double bound)
{
    return a("clamp", {a("sub", {a["self"], a["target"]}), -bound, bound});
}

Symbol classLossGradient(const Arguments& a)
{
    const int classAxis = a["self"].rank == 1 ? 0 : 1;
    const Symbol isIgnored = a("eq", {a["target"], a["ignore_index"]});
    const Symbol classes = a("masked_fill", {a.cast(a["target"], DType::Int64), isIgnored, 0});
    Symbol gradient = a("neg", {a.integer("reduction") == 1 ? a("div", {a.at(0), a["total_weight"]}) : a.at(0)});
    if (a.has("weight"))
        gradient = a("mul", {gradient, a("take", {a["weight"], classes})});
    return a("scatter", {a("zeros_like", {a["self"]}), classAxis, a("unsqueeze", {classes, classAxis}),
                         a("unsqueeze", {zeroWhere(a, isIgnored, gradient), classAxis})});
}

void addLossGradients(Table& table)
{
    addLossSlope(table, "mse_loss_backward", "reduction",
                 [](const Arguments& a) { return a("mul", {a("sub", {a["self"], a["target"]}), 2}); });
    addLossSlope(table, "huber_loss_backward", "reduction delta",
                 [](const Arguments& a) { return errorWithin(a, a.real("delta")); });
    addLossSlope(table, "smooth_l1_loss_backward", "reduction beta", [](const Arguments& a) {
        const double beta = a.real("beta");
        return beta == 0 ? a("sign", {errorWithin(a, 1)}) : a("div", {errorWithin(a, beta), beta});
    });
    addLossSlope(table, "binary_cross_entropy_backward", "weight:t=None reduction=1", [](const Arguments& a) {
        constexpr double leastVariance = 1e-12;
        const Symbol& p = a["self"];
        const Symbol variance = a("clamp_min", {a("mul", {oneMinus(a, p), p}), leastVariance});
        const Symbol slope = a("div", {a("sub", {p, a["target"]}), variance});
        return a.has("weight") ? a("mul", {slope, a["weight"]}) : slope;
    });
    table.add("nll_loss_backward nll_loss2d_backward",
              "grad_output:t self target:t weight:t- reduction ignore_index:i (total_weight:t)", classLossGradient);
}

} // namespace

void addElementwiseBackward(Table& table)
{
    addSmoothActivations(table);
    addPiecewiseActivations(table);
    addLossGradients(table);
}

} // namespace backstep::aten
