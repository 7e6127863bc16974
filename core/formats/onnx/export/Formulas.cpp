#include "core/formats/onnx/export/Operators.h"

namespace backstep::onnx {
namespace {

/// The nodes of a formula in the operation's first input.
class Formula {
public:
    explicit Formula(const Operation& operation) : m_operation(operation) {}

    const Wire& x() const { return m_operation.inputs.front(); }
    Wire number(double value) const { return m_operation.number(value); }
    Wire setting(std::string_view name) const { return number(m_operation.setting<double>(name)); }
    Wire operator()(std::string_view op, const Wires& inputs) const { return m_operation.emit.add(op, inputs); }
    Wire above(const Wire& threshold, const Wire& then, const Wire& otherwise) const
    {
        return (*this)("Where", {m_operation.emit.test("Greater", {x(), threshold}), then, otherwise});
    }

private:
    const Operation& m_operation;
};

Wire exponentialUnitOf(const Formula& f, const Wire& exponent)
{
    return f.above(f.number(0), f.x(), f("Mul", {f("Sub", {f("Exp", {exponent}), f.number(1)}), f.setting("alpha")}));
}

Wire softplusOf(const Formula& f)
{
    return f.above(f.number(20), f.x(), f("Log", {f("Add", {f("Exp", {f.x()}), f.number(1)})}));
}

Wire rampOf(const Formula& f, const Wire& slope, const Wire& offset)
{
    return f("Clip", {f("Add", {f("Mul", {f.x(), slope}), offset}), f.number(0), f.number(1)});
}

Wire hyperbolicOf(const Formula& f, std::string_view combine)
{
    return f("Mul", {f(combine, {f("Exp", {f.x()}), f("Exp", {f("Neg", {f.x()})})}), f.number(0.5)});
}

Wire formulaFor(const Formula& f, const Operation& operation)
{
    const std::string& op = operation.emit.owner().op();
    const Wire& x = f.x();
    if (op == "relu")
        return f("Max", {x, f.number(0)});
    if (op == "leaky_relu" || op == "prelu")
        return f.above(f.number(0), x, f("Mul", {x, op == "prelu" ? operation.inputs[1] : f.setting("alpha")}));
    if (op == "thresholded_relu")
        return f.above(f.setting("alpha"), x, f.number(0));
    if (op == "elu" || op == "celu")
        return exponentialUnitOf(f, op == "elu" ? x : f("Div", {x, f.setting("alpha")}));
    if (op == "selu")
        return f("Mul", {exponentialUnitOf(f, x), f.setting("gamma")});
    if (op == "softplus")
        return softplusOf(f);
    if (op == "mish")
        return f("Mul", {x, f("Tanh", {softplusOf(f)})});
    if (op == "softsign")
        return f("Div", {x, f("Add", {f("Abs", {x}), f.number(1)})});
    if (op == "hard_sigmoid")
        return rampOf(f, f.setting("alpha"), f.setting("beta"));
    if (op == "hard_swish")
        return f("Mul", {x, rampOf(f, f.number(1.0 / 6), f.number(0.5))});
    if (op == "tan")
        return f("Div", {f("Sin", {x}), f("Cos", {x})});
    return hyperbolicOf(f, op == "sinh" ? "Sub" : "Add");
}

} // namespace

Rewrite formulaOf(std::string_view op)
{
    static const std::set<std::string_view> known{
        "celu", "cosh", "elu",      "hard_sigmoid", "hard_swish", "leaky_relu",      "mish", "prelu", "relu",
        "selu", "sinh", "softplus", "softsign",     "tan",        "thresholded_relu"};
    if (!known.contains(op))
        return nullptr;
    return [](Operation& operation) { return Wires{formulaFor(Formula(operation), operation)}; };
}

} // namespace backstep::onnx
