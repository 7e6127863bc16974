#include "core/formats/onnx/export/Formula.h"

#include <limits>

// The logarithm of ONNX's Det is infinite as soon as the determinant leaves the range of a float, which that of a
// covariance of 64 rows does. So the file eliminates column by column, and adds the logarithms of the pivots.
namespace backstep::onnx {
namespace {

/// One step of Gaussian elimination: takes the matrices, their signs and their logarithms so far, and gives the same
/// with one row and one column fewer.
std::shared_ptr<GraphDef> eliminationStep(const Emitter& outer, DType dtype)
{
    auto body = std::make_shared<GraphDef>(GraphDef{"elimination"});
    const Emitter emit = outer.in(*body);
    emit.declareInput({DType::Int64, 0});
    const Wire goesOn = emit.declareInput({DType::Bool, 0});
    const Wire matrices = emit.declareInput({dtype});
    const Wire signs = emit.declareInput({dtype});
    const Wire logarithms = emit.declareInput({dtype});

    const auto between = [&](const Wire& x, std::int64_t axis, std::int64_t start, std::int64_t end) {
        return emit.move("Slice", {x, emit.integers({start}), emit.integers({end}), emit.integers({axis})});
    };
    const auto first = [&](const Wire& x, std::int64_t axis) { return between(x, axis, 0, 1); };
    const auto others = [&](const Wire& x, std::int64_t axis) {
        return between(x, axis, 1, std::numeric_limits<std::int64_t>::max());
    };
    const AttributeDefs alongRows{{"axis", Attribute(std::int64_t{-2})}};
    const Wire best = emit.add("ArgMax", {emit.add("Abs", {first(matrices, -1)})}, alongRows, {{DType::Int64}}).front();
    const Wire rows = emit.add("Unsqueeze", {emit.iota(emit.sizeOf(matrices, -2)), emit.integers({-1})});
    const Wire top = first(matrices, -2);
    const Wire pivotRow =
        emit.move("GatherElements", {matrices, emit.add("Expand", {best, emit.shapeOf(top)})}, alongRows);
    const Wire rest = others(emit.add("Where", {emit.test("Equal", {rows, best}), top, matrices}), -2);

    // Below a pivot of 0 there are only zeros, and nothing to eliminate.
    const Wire pivot = first(pivotRow, -1);
    const Wire isZero = emit.test("Equal", {pivot, emit.number(0, dtype)});
    const Wire factors = emit.add("Div", {first(rest, -1), emit.add("Where", {isZero, emit.number(1, dtype), pivot})});
    const Wire reduced = emit.add("Sub", {others(rest, -1), emit.add("Mul", {factors, others(pivotRow, -1)})});
    const Wire swapped =
        emit.add("Where", {emit.test("Equal", {best, emit.index(0)}), signs, emit.add("Neg", {signs})});
    emit.finishGraph({goesOn, reduced, emit.add("Mul", {swapped, emit.add("Sign", {pivot})}),
                      emit.add("Add", {logarithms, emit.add("Log", {emit.add("Abs", {pivot})})})});
    return body;
}

} // namespace

Wires signAndLogOfDeterminant(Operation& operation)
{
    const Formula f(operation);
    const Emitter& emit = operation.emit;
    const Wire batch = f("Slice", {emit.shapeOf(f.x()), emit.integers({0}), emit.integers({-2})});
    const Wire sizes = emit.add("Concat", {batch, emit.integers({1, 1})}, {{"axis", Attribute(std::int64_t{0})}});
    const auto filled = [&](double value) { return emit.move("Expand", {f.number(value), sizes}); };
    const Wires ended =
        emit.add("Loop", {emit.sizeOf(f.x(), -1), emit.number(1, DType::Bool), f.x(), filled(1), filled(0)},
                 {{"body", eliminationStep(emit, operation.dtype)}}, std::vector<Form>(3, Form{operation.dtype}));
    const auto perMatrix = [&](const Wire& x) { return emit.move("Squeeze", {x, emit.integers({-2, -1})}); };
    return {perMatrix(ended[1]), perMatrix(ended[2])};
}

} // namespace backstep::onnx
