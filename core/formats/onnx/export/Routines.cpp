#include "core/formats/onnx/export/Routines.h"

#include "core/base/Error.h"
#include "core/formats/onnx/export/Operators.h"

namespace backstep::onnx {
namespace {

AttributeDefs onAxis(std::int64_t axis)
{
    return {{"axis", Attribute(axis)}};
}

/// Appends the nodes of one step of an elimination, which works on row or column `place` of every matrix.
struct Elimination {
    Wire operator()(std::string_view op, const Wires& inputs) const { return emit.add(op, inputs); }
    /// The step's row or column, which keeps its axis.
    Wire lineOf(const Wire& x, std::int64_t axis) const
    {
        return emit.move("Gather", {x, emit.vector(place)}, onAxis(axis));
    }
    /// Along one of the last two axes, in a shape that broadcasts.
    Wire positions(const Wire& x, std::int64_t axis) const
    {
        const Wire all = emit.iota(emit.sizeOf(x, axis));
        return axis == -1 ? all : emit.move("Unsqueeze", {all, emit.integers({-1})});
    }
    /// `at` where `lines` are the step's, `beyond` where they are to come, and `before` elsewhere.
    Wire byPlace(const Wire& lines, const Wire& before, const Wire& at, const Wire& beyond) const
    {
        const Wire others = emit.add("Where", {emit.test(goesUp ? "Less" : "Greater", {lines, place}), beyond, before});
        return emit.add("Where", {emit.test("Equal", {lines, place}), at, others});
    }
    /// `x` with its lines `place` and `other` exchanged.
    Wire exchanged(const Wire& x, std::int64_t axis, const Wire& other) const
    {
        const Wire lines = positions(x, axis);
        const Wire rest = emit.add("Where", {emit.test("Equal", {lines, other}), place, lines});
        const Wire order = emit.add("Where", {emit.test("Equal", {lines, place}), other, rest});
        return emit.move("GatherElements", {x, emit.move("Expand", {order, emit.shapeOf(x)})}, onAxis(axis));
    }

    Emitter emit;
    Wire place;
    bool goesUp = false;
};

using EliminationStep = std::function<Wires(const Elimination&, const Wires& carried)>;

Wires eliminate(const Emitter& outer, const Wire& steps, const Wires& initial, const EliminationStep& step,
                bool goesUp = false)
{
    auto body = std::make_shared<GraphDef>(GraphDef{"elimination"});
    const Emitter emit = outer.in(*body);
    const Wire trip = emit.declareInput({DType::Int64, 0});
    Wires results{emit.declareInput({DType::Bool, 0})};
    Wires carried;
    std::vector<Form> forms;
    for (const Wire& wire : initial)
        carried.push_back(emit.declareInput(forms.emplace_back(Form{wire.dtype()})));
    const Wire place = goesUp ? emit.add("Sub", {emit.add("Sub", {steps, emit.index(1)}), trip}) : trip;
    std::ranges::copy(step({emit, place, goesUp}, carried), std::back_inserter(results));
    emit.finishGraph(results);

    Wires inputs{steps, outer.number(1, DType::Bool)};
    inputs.insert(inputs.end(), initial.begin(), initial.end());
    return outer.add("Loop", inputs, {{"body", body}}, forms);
}

/// The sizes of `x` but for the last `dropped`, and then `last`.
Wire sizesEndingIn(const Emitter& emit, const Wire& x, std::int64_t dropped, const Wire& last)
{
    const Wire batch = emit.move("Slice", {emit.shapeOf(x), emit.integers({0}), emit.integers({-dropped})});
    return emit.add("Concat", {batch, emit.vector(last)}, onAxis(0));
}

/// Carries the matrices and their pivots.
Wires luStep(const Elimination& f, const Wires& carried)
{
    const DType dtype = carried[0].dtype();
    const Wire rows = f.positions(carried[0], -2);
    const Wire sizes = f("Abs", {f.lineOf(carried[0], -1)});
    const Wire candidates = f("Where", {f.emit.test("Less", {rows, f.place}), f.emit.number(-1, dtype), sizes});
    const Wire best = f.emit.add("ArgMax", {candidates}, onAxis(-2), {{DType::Int64}}).front();
    const Wire a = f.exchanged(carried[0], -2, best);

    // Below a pivot of 0 there are only zeros, and nothing to eliminate.
    const Wire column = f.lineOf(a, -1);
    const Wire pivot = f.lineOf(column, -2);
    const Wire isZero = f.emit.test("Equal", {pivot, f.emit.number(0, dtype)});
    const Wire factors = f("Div", {column, f("Where", {isZero, f.emit.number(1, dtype), pivot})});
    const Wire below = f.byPlace(f.positions(a, -1), a, factors, f("Sub", {a, f("Mul", {factors, f.lineOf(a, -2)})}));
    const Wire chosen = f.emit.cast(f.emit.move("Squeeze", {best, f.emit.integers({-1})}), dtype);
    return {f("Where", {f.emit.test("Greater", {rows, f.place}), below, a}),
            f("Where", {f.emit.test("Equal", {f.positions(carried[1], -1), f.place}), chosen, carried[1]})};
}

Wires writeLu(const Emitter& emit, const Wire& a)
{
    const Wire steps = emit.add("Min", {emit.sizeOf(a, -2), emit.sizeOf(a, -1)});
    return eliminate(emit, steps,
                     {a, emit.move("Expand", {emit.number(0, a.dtype()), sizesEndingIn(emit, a, 2, steps)})}, luStep);
}

Wire writeRowOrder(const Emitter& emit, const Wire& pivots, std::int64_t rows)
{
    const Wire unmoved =
        emit.move("Expand", {emit.iota(emit.index(rows)), sizesEndingIn(emit, pivots, 1, emit.index(rows))});
    const auto step = [&](const Elimination& f, const Wires& order) {
        return Wires{f.exchanged(order[0], -1, f.emit.cast(f.lineOf(pivots, -1), DType::Int64))};
    };
    return eliminate(emit, emit.sizeOf(pivots, -1), {unmoved}, step).front();
}

Wire writeSubstitution(const Emitter& emit, const Wire& triangle, const Wire& sides, DimsRef options)
{
    const auto step = [&](const Elimination& f, const Wires& x) {
        const Wire column = f.lineOf(triangle, -1);
        const Wire solved = options[1] != 0 ? f.lineOf(x[0], -2) : f("Div", {f.lineOf(x[0], -2), f.lineOf(column, -2)});
        return Wires{f.byPlace(f.positions(x[0], -2), x[0], solved, f("Sub", {x[0], f("Mul", {column, solved})}))};
    };
    return eliminate(emit, emit.sizeOf(triangle, -1), {sides}, step, options[0] != 0).front();
}

Wires choleskyStep(const Elimination& f, const Wires& carried)
{
    const Wire& a = carried[0];
    const Wire given = f.lineOf(a, -1);
    const Wire column = f("Div", {given, f("Sqrt", {f.lineOf(given, -2)})});
    const Wire row =
        f.emit.move("Unsqueeze", {f.emit.move("Squeeze", {column, f.emit.integers({-1})}), f.emit.integers({-2})});
    const Wire lower =
        f("Where", {f.emit.test("Less", {f.positions(a, -2), f.place}), f.emit.number(0, a.dtype()), column});
    return {f.byPlace(f.positions(a, -1), a, lower, f("Sub", {a, f("Mul", {column, row})}))};
}

} // namespace

Wire writeRoutine(const Emitter& emit, const Routine& routine, const Wires& operands)
{
    const Wire& x = operands.front();
    switch (routine.kind) {
    case Routine::Kind::Lu: {
        const Wires parts = writeLu(emit, x);
        const Wire length = emit.add("Mul", {emit.sizeOf(x, -2), emit.sizeOf(x, -1)});
        const Wire factors = emit.move("Reshape", {parts[0], sizesEndingIn(emit, x, 2, length)},
                                       {{"allowzero", Attribute(std::int64_t{1})}});
        return emit.add("Concat", {factors, parts[1]}, onAxis(-1));
    }
    case Routine::Kind::RowOrder: return writeRowOrder(emit, x, routine.resultLength());
    case Routine::Kind::TriangularSolve: return writeSubstitution(emit, x, operands[1], routine.options);
    case Routine::Kind::Cholesky: return eliminate(emit, emit.sizeOf(x, -1), {x}, choleskyStep).front();
    default: fail("ONNX has no operator for {}", routine.name());
    }
}

/// The logarithm of ONNX's Det is infinite as soon as the determinant leaves the range of a float, which that of a
/// covariance of 64 rows does. So the file adds the logarithms of the pivots.
Wires signAndLogOfDeterminant(Operation& operation)
{
    const Emitter& emit = operation.emit;
    const Wires parts = writeLu(emit, operation.inputs.front());
    const auto overLastAxis = [&](std::string_view op, const Wire& x) {
        return emit.move(op, {x, emit.integers({-1})}, {{"keepdims", Attribute(std::int64_t{0})}});
    };
    const Wire steps = emit.iota(emit.sizeOf(parts[1], -1));
    const Wire isDiagonal = emit.test("Equal", {steps, emit.move("Unsqueeze", {steps, emit.integers({-1})})});
    const Wire pivots = overLastAxis("ReduceSum", emit.add("Where", {isDiagonal, parts[0], operation.number(0)}));
    const Wire isUnmoved = emit.test("Equal", {emit.cast(parts[1], DType::Int64), steps});
    const Wire signs = emit.add("Sign", {emit.add("Where", {isUnmoved, pivots, emit.add("Neg", {pivots})})});
    return {overLastAxis("ReduceProd", signs), overLastAxis("ReduceSum", emit.add("Log", {emit.add("Abs", {pivots})}))};
}

} // namespace backstep::onnx
