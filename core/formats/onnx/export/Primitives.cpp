#include "core/formats/onnx/export/Primitives.h"

#include "core/formats/onnx/export/Checks.h"
#include "core/formats/onnx/export/ElementwisePrimitives.h"
#include "core/formats/onnx/export/Routines.h"
#include "core/formats/onnx/export/SizedTrace.h"
#include "core/ops/Checks.h"

#include <fmt/ranges.h>

#include <array>

namespace backstep::onnx {
namespace {

class PrimitiveWriter {
public:
    PrimitiveWriter(const Emitter& emit, const Wires& inputs, const Forms& forms)
        : m_emit(emit),
          m_inputs(inputs),
          m_traced(emit.owner(), forms),
          m_isElementwise(definitionOf(emit.owner()).isElementwise)
    {
    }

    Wires write()
    {
        if (!m_isElementwise) {
            m_traced.openAxes();
            checkShapes();
        }
        const prim::Trace& trace = m_traced.trace();
        std::vector<int> failures;
        for (const prim::Trace::Check& check : trace.checks()) {
            if (check.guard >= 0)
                failures.push_back(check.evidence.front());
        }
        std::vector<int> roots = failures;
        std::ranges::transform(m_traced.results(), std::back_inserter(roots), &prim::Expr::id);
        const std::vector<bool> isNeeded = sourcesOf(trace, roots);

        m_wires.resize(trace.size());
        for (int position = 0; position < countOf(m_inputs); ++position) {
            if (const prim::Expr operand = m_traced.operands()[position]; operand.defined() && isNeeded[operand.id()])
                m_wires[operand.id()] = m_emit.cast(m_inputs[position], heldAs(operand.dtype()));
        }
        for (int id = 0; id < trace.size(); ++id) {
            if (isNeeded[id] && trace[id].primitive != Primitive::Input)
                m_wires[id] = writeInstruction(trace[id]);
        }
        for (const int failed : failures)
            raiseWhere(m_emit, m_wires[failed], m_emit.owner().op() + " is not defined for these operands");
        Wires results;
        for (const prim::Expr result : m_traced.results())
            results.push_back(m_isElementwise ? broadcastToOperands(result) : m_wires[result.id()]);
        return results;
    }

private:
    static AttributeDefs alongAxisOf(const prim::Instruction& instruction)
    {
        return {{"axis", Attribute(instruction.axes.front())}};
    }

    /// The file stops at operands for which the trace does not hold.
    void checkShapes() const
    {
        std::vector<std::string> shapes;
        bool hasFixedSize = false;
        for (int position = 0; position < countOf(m_inputs); ++position) {
            const prim::Expr operand = m_traced.operands()[position];
            if (!operand.defined() || operand.rank() == 0 || m_inputs[position].literal.defined())
                continue;
            std::vector<std::string> sizes;
            for (const std::int64_t size : operand.sizes()) {
                const bool isFixed = m_traced.meaningOf(size).axes.empty();
                sizes.push_back(isFixed ? std::to_string(size) : "?");
                hasFixedSize = hasFixedSize || isFixed;
            }
            shapes.push_back(fmt::format("[{}]", fmt::join(sizes, ",")));
            const Wire fits = m_emit.test("Equal", {m_emit.shapeOf(m_inputs[position]), shape(operand.sizes())});
            raiseWhere(m_emit, m_emit.test("Not", {fits}),
                       fmt::format("{} was exported for an operand of shape {}", m_emit.owner().op(), shapes.back()));
        }
        if (hasFixedSize)
            m_emit.warn(
                fmt::format("ONNX has no {}, so the file spells it out for operands of shape {}, and stops at others",
                            m_emit.owner().op(), fmt::join(shapes, " and ")));
    }

    /// Broadcasts are left to ONNX, so an operand that the result does not read must still give its shape.
    Wire broadcastToOperands(prim::Expr result) const
    {
        const std::vector<bool> isRead = sourcesOf(m_traced.trace(), {result.id()});
        Wire wire = m_wires[result.id()];
        for (int position = 0; position < countOf(m_inputs); ++position) {
            const prim::Expr operand = m_traced.operands()[position];
            if (operand.defined() && operand.rank() > 0 && !isRead[operand.id()])
                wire = m_emit.move("Expand", {wire, m_emit.shapeOf(m_inputs[position])});
        }
        return wire;
    }

    Wire size(std::int64_t traced) const
    {
        const SizedTrace::Size meaning = m_traced.meaningOf(traced);
        Wire product = m_emit.index(meaning.factor);
        for (const SizedTrace::Axis& axis : meaning.axes)
            product = m_emit.add("Mul", {product, m_emit.sizeOf(m_inputs[axis.operand], axis.position)});
        return product;
    }

    Wire shape(const Dims& sizes) const
    {
        if (std::ranges::all_of(sizes, [&](std::int64_t traced) { return m_traced.meaningOf(traced).axes.empty(); }))
            return m_emit.integers(sizes);
        Wire& known = m_shapes[sizes];
        if (!known.isGiven()) {
            Wires parts;
            for (const std::int64_t traced : sizes)
                parts.push_back(m_emit.vector(size(traced)));
            known = m_emit.add("Concat", parts, {{"axis", Attribute(std::int64_t{0})}});
        }
        return known;
    }

    Wire reshaped(const Wire& x, const Dims& sizes) const
    {
        return m_emit.move("Reshape", {x, shape(sizes)}, {{"allowzero", Attribute(std::int64_t{1})}});
    }

    /// The positions that a Slice reads or an Update writes. Negative ones count from the end, here as in ONNX.
    Wire positions(const prim::Instruction& instruction, const Wire& start, std::int64_t length) const
    {
        const Wire offsets = m_emit.add("Mul", {m_emit.iota(size(length)), m_emit.index(instruction.step)});
        return m_emit.add("Add", {m_emit.scalar(m_emit.cast(start, DType::Int64)), offsets});
    }

    Wire scattered(const prim::Instruction& instruction, const Wires& operands) const
    {
        static constexpr std::array reductions{"none", "add", "mul", "max", "min"};
        AttributeDefs attributes = alongAxisOf(instruction);
        attributes["reduction"] = Attribute(reductions.at(static_cast<std::size_t>(instruction.combine)));
        return m_emit.move("ScatterElements", operands, attributes);
    }

    Wire updated(const prim::Instruction& instruction, const Wires& in) const
    {
        const Dims& part = m_traced.trace()[instruction.operands[2]].sizes;
        Dims column(part.size(), 1);
        column[instruction.axis()] = part[instruction.axis()];
        const Wire places = reshaped(positions(instruction, in[1], part[instruction.axis()]), column);
        return scattered(instruction, {in[0], m_emit.move("Expand", {places, shape(part)}), in[2]});
    }

    /// ONNX Runtime reduces no bools.
    Wire reduced(std::string_view op, const prim::Instruction& instruction, const Wire& x) const
    {
        if (instruction.axes.empty())
            return x;
        const Wire numbers = m_emit.cast(x, x.dtype() == DType::Bool ? DType::Int32 : x.dtype());
        return m_emit.cast(m_emit.move(op, {numbers, m_emit.integers(instruction.axes)}), x.dtype());
    }

    Wire writeInstruction(const prim::Instruction& instruction) const
    {
        Wires in;
        for (const int operand : instruction.dataOperands())
            in.push_back(m_wires[operand]);
        const DType dtype = heldAs(instruction.dtype);
        switch (instruction.primitive) {
        case Primitive::Constant: return m_emit.constant(instruction.value.relabeled(dtype));
        case Primitive::Iota: return reshaped(m_emit.iota(size(elementCount(instruction.sizes))), instruction.sizes);
        case Primitive::ReduceSum: return reduced("ReduceSum", instruction, in[0]);
        case Primitive::ReduceProduct: return reduced("ReduceProd", instruction, in[0]);
        case Primitive::ReduceMax: return reduced("ReduceMax", instruction, in[0]);
        case Primitive::ReduceMin: return reduced("ReduceMin", instruction, in[0]);
        case Primitive::CumulativeSum: return m_emit.move("CumSum", {in[0], m_emit.index(instruction.axis())});
        case Primitive::MatMul: return m_emit.add("MatMul", in);
        case Primitive::Gather: return m_emit.move("GatherElements", in, alongAxisOf(instruction));
        case Primitive::Scatter: return scattered(instruction, in);
        case Primitive::Concat: return m_emit.add("Concat", in, alongAxisOf(instruction));
        case Primitive::Update: return updated(instruction, in);
        case Primitive::Library: return reshaped(writeRoutine(m_emit, *instruction.routine, in), instruction.sizes);
        case Primitive::Reshape: return reshaped(in[0], instruction.sizes);
        case Primitive::Permute: return m_emit.add("Transpose", in, {{"perm", Attribute(instruction.axes)}});
        case Primitive::Broadcast:
            return m_isElementwise ? in[0] : m_emit.move("Expand", {in[0], shape(instruction.sizes)});
        case Primitive::Slice:
            return m_emit.move("Gather", {in[0], positions(instruction, in[1], instruction.sizes[instruction.axis()])},
                               alongAxisOf(instruction));
        case Primitive::Detach:
        case Primitive::Custom:
        case Primitive::Fetch: return in[0];
        default: return writeElementwise(m_emit, instruction.primitive, in, dtype);
        }
    }

    const Emitter& m_emit;
    const Wires& m_inputs;
    SizedTrace m_traced;
    bool m_isElementwise;
    /// By instruction.
    Wires m_wires;
    /// The shapes with open axes that have been written.
    mutable std::map<Dims, Wire> m_shapes;
};

} // namespace

Wires writeThroughPrimitives(const Emitter& emit, const Wires& inputs, const Forms& forms)
{
    if (emit.owner().attributes().contains(inPlaceAttribute))
        emit.warn(checkLeftOut);
    return PrimitiveWriter(emit, inputs, forms).write();
}

} // namespace backstep::onnx
