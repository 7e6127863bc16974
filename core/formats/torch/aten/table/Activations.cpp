#include "core/formats/torch/aten/Kernels.h"

namespace backstep::aten {
namespace {

Symbol softplusOf(const Arguments& a)
{
    // From here on, the operator's own threshold changes nothing that a float32 shows.
    constexpr double ownThreshold = 20;
    const bool isScaled = a.real("beta") != 1;
    const Symbol x = isScaled ? a("mul", {a.self(), a["beta"]}) : a.self();
    Symbol y = a.same("softplus", {x});
    if (a.real("threshold") < ownThreshold)
        y = a("where", {a("gt", {x, a["threshold"]}), x, y});
    return isScaled ? a("div", {y, a["beta"]}) : y;
}

Symbol scaledElu(const Arguments& a)
{
    const double alpha = a.real("alpha");
    const double rate = a.real("input_scale");
    if (a.real("scale") == 1 && rate == 1)
        return a.same("elu", {a.self()}, {{"alpha", alpha}});
    if (rate <= 0)
        a.refuseValueOf("input_scale");
    // With its input scaled, only the negative side is meant to change.
    return a.same("selu", {rate == 1 ? a.self() : a("mul", {a.self(), rate})},
                  {{"alpha", alpha * rate}, {"gamma", a.real("scale") / rate}});
}

/// The weights lie along axis 1, however many axes follow it.
Symbol parametricRelu(const Arguments& a)
{
    const Symbol trailing = a("mul", {Dims{1}, a("sub", {a("dim", {a.self()}), 2})});
    const Symbol sizes = a.self().rank == 0 ? Symbol::ofInts({}) : a("add", {Dims{-1}, trailing});
    return a.same("prelu", {a.self(), a("reshape", {a["weight"], sizes})});
}

/// A row that is masked throughout gives zeros, and no NaN in either pass.
Symbol safeSoftmax(const Arguments& a)
{
    const Symbol x = a.castToCode(a.self(), a["dtype"]);
    const Symbol isMasked = a("all", {a("isneginf", {x}), a["dim"], true});
    return a("masked_fill", {a("softmax", {a("masked_fill", {x, isMasked, 0}), a["dim"]}), isMasked, 0});
}

} // namespace

void addActivations(Table& table)
{
    for (const auto& [name, op] : {std::pair("relu", "relu"),
                                   {"selu", "selu"},
                                   {"silu", "swish"},
                                   {"mish", "mish"},
                                   {"hardswish", "hard_swish"},
                                   {"log_sigmoid", "log_sigmoid"}})
        table.add(name, "self", [op](const Arguments& a) { return a.same(op, {a.self()}); });
    table.add("leaky_relu", "self negative_slope=0.01", [](const Arguments& a) {
        return a.same("leaky_relu", {a.self()}, {{"alpha", a.real("negative_slope")}});
    });
    table.add("rrelu", "self lower=0.125 upper=0.3333333333333333 training=False generator=None",
              [](const Arguments& a) { return a("leaky_relu", {a.self(), (a.real("lower") + a.real("upper")) / 2}); });
    table.add("elu", "self alpha=1 scale=1 input_scale=1", asOneKernel(scaledElu));
    table.add("celu", "self alpha=1.0",
              [](const Arguments& a) { return a.same("celu", {a.self()}, {{"alpha", a.real("alpha")}}); });
    table.add("gelu", "self approximate='none'", [](const Arguments& a) {
        return a.same("gelu", {a.self()},
                      a.text("approximate") == "none" ? Attributes()
                                                      : Attributes{{"approximate", a.text("approximate")}});
    });
    table.add("prelu", "self weight:t", parametricRelu);
    table.add("_prelu_kernel", "self weight:t",
              [](const Arguments& a) { return a.same("prelu", {a.self(), a["weight"]}); });
    table.add("log_sigmoid_forward", "self",
              [](const Arguments& a) { return tupleOf({a("log_sigmoid", {a.self()}), none}); });
    table.add("softplus", "self beta=1 threshold=20", asOneKernel(softplusOf));
    table.add("hardsigmoid", "self",
              [](const Arguments& a) { return a.same("hard_sigmoid", {a.self()}, {{"alpha", 1.0 / 6}}); });
    table.add("hardtanh", "self min_val:n=-1 max_val:n=1", [](const Arguments& a) {
        return a.promoting("clip", {a.self(), a["min_val"], a["max_val"]}, {{"exclusive", 1}});
    });
    table.add("relu6", "self", [](const Arguments& a) { return a("hardtanh", {a.self(), 0, 6}); });
    table.add("threshold", "self threshold:n value:n", [](const Arguments& a) {
        return a("masked_fill", {a.self(), a("le", {a.self(), a["threshold"]}), a["value"]});
    });
    table.add("hardshrink", "self lambd:n=0.5", [](const Arguments& a) {
        return a("masked_fill", {a.self(), a("le", {a("abs", {a.self()}), a["lambd"]}), 0});
    });
    table.add("softshrink", "self lambd:n=0.5", asOneKernel([](const Arguments& a) {
                  return a("sub", {a("hardshrink", {a.self(), a["lambd"]}),
                                   a("detach",
                                     {a("mul", {a("sign", {a("hardshrink", {a.self(), a["lambd"]})}), a["lambd"]})})});
              }));
    table.add("glu", "self dim=-1", asOneKernel([](const Arguments& a) {
                  const Symbols halves = unpack(a.builder(), a("chunk", {a.self(), 2, a["dim"]}), 2);
                  return a("mul", {halves[0], a("sigmoid", {halves[1]})});
              }));
    for (const std::string op : {"softmax", "log_softmax"}) {
        const Lowering lowering = [op](const Arguments& a) {
            return a.same(op, {a.has("dtype") ? a.castToCode(a.self(), a["dtype"]) : a.self()},
                          {{"axis", a.integer("dim")}});
        };
        table.add(op + " special_" + op, "self dim dtype=None", lowering);
        table.add('_' + op, "self dim half_to_float=False", [op](const Arguments& a) {
            return a(op, {a.flag("half_to_float") ? a.cast(a.self(), DType::Float32) : a.self(), a["dim"]});
        });
    }
    table.add("_safe_softmax", "self dim dtype=None", safeSoftmax);
}

} // namespace backstep::aten
