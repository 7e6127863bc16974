#include "core/formats/onnx/export/ElementwisePrimitives.h"

#include "core/formats/onnx/export/Signatures.h"

namespace backstep::onnx {
namespace {

Wire isNearZero(const Emitter& emit, const Wire& x)
{
    return emit.test("Less", {emit.add("Abs", {x}), emit.number(0.5, x.dtype())});
}

/// Near 0, what the sum rounded away is added back.
Wire logOfOnePlus(const Emitter& emit, const Wire& x)
{
    const Wire one = emit.number(1, x.dtype());
    const Wire sum = emit.add("Add", {x, one});
    const Wire lost = emit.add("Div", {emit.add("Sub", {x, emit.add("Sub", {sum, one})}), sum});
    const Wire correction = emit.add("Where", {isNearZero(emit, x), lost, emit.number(0, x.dtype())});
    return emit.add("Add", {emit.add("Log", {sum}), correction});
}

Wire expMinusOne(const Emitter& emit, const Wire& x)
{
    const Wire one = emit.number(1, x.dtype());
    const Wire half = emit.add("Tanh", {emit.add("Mul", {x, emit.number(0.5, x.dtype())})});
    const Wire small = emit.add("Div", {emit.add("Add", {half, half}), emit.add("Sub", {one, half})});
    return emit.add("Where", {isNearZero(emit, x), small, emit.add("Sub", {emit.add("Exp", {x}), one})});
}

/// For a primitive that does what our operator of the same name does. It is computed where ONNX Runtime has a kernel.
Wire writeNamesake(const Emitter& emit, std::string_view op, Wires operands, DType dtype)
{
    const Signature& signature = *signatureOf(op);
    const DType working = emit.kernelDType(signature, operands.back().dtype());
    for (int position = 0; position < countOf(operands); ++position) {
        if (signature.inputAt(position) == Signature::Input::Data)
            operands[position] = emit.cast(operands[position], working);
    }
    const bool isTest = signature.outputAt(0) == Signature::Output::Bool;
    return emit.cast(isTest ? emit.test(signature.theirs, operands) : emit.add(signature.theirs, operands), dtype);
}

} // namespace

Wire writeElementwise(const Emitter& emit, Primitive primitive, const Wires& operands, DType dtype)
{
    const Wire& x = operands.front();
    switch (primitive) {
    case Primitive::Cast: return emit.cast(x, dtype);
    case Primitive::RoundFloat16: return emit.cast(emit.cast(x, DType::Float16), dtype);
    case Primitive::RoundBFloat16: return emit.cast(emit.cast(x, DType::BFloat16), dtype);
    case Primitive::Expm1: return expMinusOne(emit, x);
    case Primitive::Log1p: return logOfOnePlus(emit, x);
    case Primitive::BitAnd: return emit.add("BitwiseAnd", operands);
    case Primitive::LessEqual: return writeNamesake(emit, "less_or_equal", operands, dtype);
    case Primitive::Select: return writeNamesake(emit, "where", operands, dtype);
    case Primitive::Random: return emit.add("RandomUniformLike", {emit.cast(operands[1], dtype)});
    case Primitive::Rem:
        // ONNX Runtime's `fmod` takes integers through float64.
        return isFloat(dtype) ? emit.add("Mod", operands, {{"fmod", Attribute(std::int64_t{1})}})
                              : emit.add("Sub", {x, emit.add("Mul", {emit.add("Div", operands), operands[1]})});
    default: break;
    }
    if (primitive == Primitive::Tan && dtype == DType::Float64)
        return emit.add("Div", {emit.add("Sin", {x}), emit.add("Cos", {x})});
    if (dtype == DType::Bool && (primitive == Primitive::Max || primitive == Primitive::Min))
        return emit.add(primitive == Primitive::Max ? "Or" : "And", operands);
    return writeNamesake(emit, primitiveName(primitive), operands, dtype);
}

} // namespace backstep::onnx
