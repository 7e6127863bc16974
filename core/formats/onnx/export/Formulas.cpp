#include "core/formats/onnx/export/Formula.h"
#include "core/ops/BeyondOnnx.h"

#include <cmath>

// These hold for every shape, which their primitives would not, or are faster than those.
namespace backstep::onnx {
namespace {

/// With a Sigmoid, which runtimes know to fuse.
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

} // namespace

Rewrite formulaOf(std::string_view op)
{
    static const FormulaTable formulas{
        {"cumprod", runningProduct},
        {"dtype_code", [](const Formula& f) { return f.operation().emit.index(dtypeCode(f.x().dtype())); }},
        {"rms_normalization", normalizedByRootMeanSquare},
        {"swish", swishOf},
        {"vector_norm", normOfAnyOrder},
    };
    return op == "log_determinant" ? signAndLogOfDeterminant : rewriteBy(formulas, op);
}

} // namespace backstep::onnx
