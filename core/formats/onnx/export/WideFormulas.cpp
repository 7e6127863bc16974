#include "core/formats/onnx/export/Formula.h"

namespace backstep::onnx {
namespace {

Wire whereNegative(const Formula& f, const Wire& value)
{
    return f.where(f.test("Greater", f.x(), 0), f.x(), value);
}

Wire exponentialUnitOf(const Formula& f, const Wire& exponent)
{
    return whereNegative(f, f("Mul", {f("Sub", {f("Exp", {exponent}), f.number(1)}), f.setting("alpha")}));
}

Wire softplusOf(const Formula& f)
{
    return f.where(f.test("Greater", f.x(), 20), f.x(), f("Log", {f("Add", {f("Exp", {f.x()}), f.number(1)})}));
}

Wire rampOf(const Formula& f, const Wire& slope, const Wire& offset)
{
    return f("Clip", {f("Add", {f("Mul", {f.x(), slope}), offset}), f.number(0), f.number(1)});
}

Wire hyperbolicOf(const Formula& f, std::string_view combine)
{
    return f("Mul", {f(combine, {f("Exp", {f.x()}), f("Exp", {f("Neg", {f.x()})})}), f.number(0.5)});
}

Wire thresholdedOf(const Formula& f)
{
    return f.where(f.test("Greater", f.x(), f.operation().setting<double>("alpha")), f.x(), f.number(0));
}

} // namespace

Rewrite wideFormulaOf(std::string_view op)
{
    static const FormulaTable formulas{
        {"celu", [](const Formula& f) { return exponentialUnitOf(f, f("Div", {f.x(), f.setting("alpha")})); }},
        {"cosh", [](const Formula& f) { return hyperbolicOf(f, "Add"); }},
        {"elu", [](const Formula& f) { return exponentialUnitOf(f, f.x()); }},
        {"hard_sigmoid", [](const Formula& f) { return rampOf(f, f.setting("alpha"), f.setting("beta")); }},
        {"hard_swish", [](const Formula& f) { return f("Mul", {f.x(), rampOf(f, f.number(1.0 / 6), f.number(0.5))}); }},
        {"leaky_relu", [](const Formula& f) { return whereNegative(f, f("Mul", {f.x(), f.setting("alpha")})); }},
        {"mish", [](const Formula& f) { return f("Mul", {f.x(), f("Tanh", {softplusOf(f)})}); }},
        {"prelu", [](const Formula& f) { return whereNegative(f, f("Mul", {f.x(), f.y()})); }},
        {"relu", [](const Formula& f) { return f("Max", {f.x(), f.number(0)}); }},
        {"selu", [](const Formula& f) { return f("Mul", {exponentialUnitOf(f, f.x()), f.setting("gamma")}); }},
        {"sinh", [](const Formula& f) { return hyperbolicOf(f, "Sub"); }},
        {"softplus", softplusOf},
        {"softsign", [](const Formula& f) { return f("Div", {f.x(), f("Add", {f("Abs", {f.x()}), f.number(1)})}); }},
        {"tan", [](const Formula& f) { return f("Div", {f("Sin", {f.x()}), f("Cos", {f.x()})}); }},
        {"thresholded_relu", thresholdedOf},
    };
    return rewriteBy(formulas, op);
}

} // namespace backstep::onnx
