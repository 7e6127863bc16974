#include "core/formats/onnx/export/Formula.h"
#include "core/ops/BeyondOnnx.h"
#include "core/ops/Convention.h"
#include "core/ops/ErfcTail.h"

#include <cmath>
#include <numbers>

namespace backstep::onnx {
namespace {

Wire isNearZero(const Formula& f, const Wire& x)
{
    return f.test("Less", f("Abs", {x}), 0.5);
}

/// Near 0, what the sum rounded away is added back.
Wire logOfOnePlus(const Formula& f, const Wire& x)
{
    const Wire sum = f("Add", {x, f.number(1)});
    const Wire lost = f("Sub", {x, f("Sub", {sum, f.number(1)})});
    return f("Add", {f("Log", {sum}), f.where(isNearZero(f, x), f("Div", {lost, sum}), f.number(0))});
}

Wire expMinusOne(const Formula& f)
{
    const Wire half = f("Tanh", {f("Mul", {f.x(), f.number(0.5)})});
    const Wire small = f("Div", {f("Add", {half, half}), f("Sub", {f.number(1), half})});
    return f.where(isNearZero(f, f.x()), small, f("Sub", {f("Exp", {f.x()}), f.number(1)}));
}

Wire logOfSigmoid(const Formula& f)
{
    return f("Sub", {f("Min", {f.x(), f.number(0)}), logOfOnePlus(f, f("Exp", {f("Neg", {f("Abs", {f.x()})})}))});
}

Wire angleOfPoint(const Formula& f)
{
    const Wire& rise = f.x();
    const Wire acute = f("Atan", {f.where(f.test("Equal", rise, 0), f.number(0), f("Abs", {f("Div", {rise, f.y()})}))});
    const Wire size = f.where(f.test("Less", f.y(), 0), f("Sub", {f.number(std::numbers::pi), acute}), acute);
    return f.where(f.test("Less", rise, 0), f("Neg", {size}), size);
}

Wire flooredQuotient(const Formula& f)
{
    if (isFloat(f.operation().dtype) && f.operation().setting<std::string>(conventionAttribute) == tensorFlowConvention)
        return f("Floor", {f("Div", {f.x(), f.y()})});
    Wire quotient = f("Div", {f("Sub", {f.x(), flooredRemainder(f.operation())}), f.y()});
    if (!isFloat(quotient.dtype()))
        return quotient;
    return f.where(f.test("Equal", f.y(), 0), f("Div", {f.x(), f.y()}), f("Round", {quotient}));
}

Wire crossEntropyOfTwo(const Formula& f)
{
    const auto floored = [&](const Wire& log) { return f("Max", {log, f.number(-100)}); };
    return f("Sub", {f("Mul", {f("Sub", {f.y(), f.number(1)}), floored(logOfOnePlus(f, f("Neg", {f.x()})))}),
                     f("Mul", {f.y(), floored(f("Log", {f.x()}))})});
}

Wire swishOf(const Formula& f)
{
    const bool isPlain = f.operation().setting<double>("alpha") == 1;
    return f("Mul", {f.x(), f("Sigmoid", {isPlain ? f.x() : f("Mul", {f.x(), f.setting("alpha")})})});
}

Wire normalizedByRootMeanSquare(const Formula& f)
{
    const Emitter& emit = f.operation().emit;
    const auto axis = f.operation().setting<std::int64_t>("axis");
    const Wire end = axis < 0 ? emit.index(0) : f("Size", {emit.shapeOf(f.x())});
    const Wire square =
        emit.move("ReduceMean", {f("Mul", {f.x(), f.x()}), f("Range", {emit.index(axis), end, emit.index(1)})});
    return f("Mul", {f("Div", {f.x(), f("Sqrt", {f("Add", {square, f.setting("epsilon")})})}), f.y()});
}

Wire normOfAnyOrder(const Formula& f)
{
    const Operation& operation = f.operation();
    const auto reduced = [&](std::string_view op, const Wire& x) {
        AttributeDefs attributes = operation.attributes;
        attributes.erase("p");
        return operation.emit.move(op, operation.hasInput(1) ? Wires{x, f.y()} : Wires{x}, attributes);
    };
    const auto p = operation.setting<double>("p");
    if (p == 0)
        return reduced("ReduceSum", f.where(f.test("Equal", f.x(), 0), f.number(0), f.number(1)));
    if (std::isinf(p))
        return reduced(p > 0 ? "ReduceMax" : "ReduceMin", f("Abs", {f.x()}));
    return f("Pow", {reduced("ReduceSum", f("Pow", {f("Abs", {f.x()}), f.number(p)})), f.number(1 / p)});
}

/// By sums of logarithms in float64, with the sign from a count of the negative factors.
Wire runningProduct(const Formula& f)
{
    const Operation& operation = f.operation();
    const Emitter& emit = operation.emit;
    const auto running = [&](const Wire& x) { return emit.move("CumSum", {x, f.y()}, operation.attributes); };
    const Wire size = f("Exp", {running(f("Log", {f("Abs", {emit.cast(f.x(), DType::Float64)})}))});
    const Wire isOdd = f("Mod", {running(emit.cast(f.test("Less", f.x(), 0), DType::Int64)), emit.index(2)});
    const Wire product = f.where(emit.cast(isOdd, DType::Bool), f("Neg", {size}), size);
    return isFloat(operation.dtype) ? product : f("Round", {product});
}

/// As the operator computes it.
Wire complementOfError(const Formula& f)
{
    const ErfcTail tail = erfcTailFor(f.operation().dtype);
    const Wire far = f("Clip", {f.x(), f.number(tail.start), f.number(ErfcTail::End)});
    const Wire square = f("Mul", {far, far});
    const Wire doubled = f("Add", {square, square});
    Wire fraction = f("Add", {doubled, f.number(4 * tail.terms + 1)});
    for (int term = tail.terms; term > 0; --term) {
        const Wire rest = f("Div", {f.number((2 * term - 1) * 2 * term), fraction});
        fraction = f("Sub", {f("Add", {doubled, f.number(4 * term - 3)}), rest});
    }
    const Wire factor = f("Div", {f("Mul", {far, f.number(2 * std::numbers::inv_sqrtpi)}), fraction});
    const Wire small = f("Mul", {f("Exp", {f("Neg", {square})}), factor});
    return f.where(f.test("Greater", f.x(), tail.start), small, f("Sub", {f.number(1), f("Erf", {f.x()})}));
}

} // namespace

Wire flooredRemainder(const Operation& operation)
{
    const Formula f(operation);
    if (!isFloat(operation.dtype))
        return f("Mod", operation.inputs);
    // For floats, Mod has only the sign of the dividend.
    const Wire rest = operation.emit.add("Mod", operation.inputs, {{"fmod", Attribute(std::int64_t{1})}});
    return f.where(f.test("Less", f("Mul", {rest, f("Sign", {f.y()})}), 0), f("Add", {rest, f.y()}), rest);
}

Rewrite formulaOf(std::string_view op)
{
    static const FormulaTable formulas{
        {"atan2", angleOfPoint},
        {"binary_cross_entropy", crossEntropyOfTwo},
        {"cumprod", runningProduct},
        {"dtype_code", [](const Formula& f) { return f.operation().emit.index(dtypeCode(f.x().dtype())); }},
        {"erfc", complementOfError},
        {"expm1", expMinusOne},
        {"floor_div", flooredQuotient},
        {"log1p", [](const Formula& f) { return logOfOnePlus(f, f.x()); }},
        {"log_sigmoid", logOfSigmoid},
        {"mul_no_nan",
         [](const Formula& f) { return f.where(f.test("Equal", f.y(), 0), f.number(0), f("Mul", {f.x(), f.y()})); }},
        {"rms_normalization", normalizedByRootMeanSquare},
        {"rsqrt", [](const Formula& f) { return f("Reciprocal", {f("Sqrt", {f.x()})}); }},
        {"swish", swishOf},
        {"vector_norm", normOfAnyOrder},
        {"xlogy",
         [](const Formula& f) {
             return f.where(f.test("Equal", f.x(), 0), f.number(0), f("Mul", {f.x(), f("Log", {f.y()})}));
         }},
    };
    return op == "log_determinant" ? signAndLogOfDeterminant : rewriteBy(formulas, op);
}

} // namespace backstep::onnx
