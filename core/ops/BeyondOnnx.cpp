#include "core/ops/BeyondOnnx.h"

#include "core/ops/CommonDType.h"
#include "core/ops/Family.h"

namespace backstep {
namespace {

/// Operands of lower standing count only where they are of a higher kind: bool, integer, float, complex.
std::optional<DType> combineStandings(std::optional<DType> higher, std::optional<DType> lower)
{
    if (!higher || !lower)
        return higher ? higher : lower;
    if (isComplex(*lower) && isRealFloat(*higher))
        return complexTypeOf(*higher);
    const bool lowerCounts = !isFloat(*higher) && (*higher == DType::Bool || isFloat(*lower));
    return lowerCounts ? commonDType(higher, lower) : higher;
}

/// Python's numbers count as being of single precision.
DType dtypeOfNumber(DType dtype)
{
    if (!isFloat(dtype))
        return dtype;
    return isComplex(dtype) ? DType::Complex64 : DType::Float32;
}

std::vector<prim::Expr> computePromoted(const Call& call, const Operator& definition)
{
    std::vector<prim::Expr> inputs = call.inputs();
    std::vector<int> positions = promotedPositions(definition, countOf(inputs));
    std::erase_if(positions, [&](int position) { return !call.hasInput(position); });
    std::vector<PromotedOperand> operands;
    for (const int position : positions) {
        const bool isPythonNumber = std::ranges::count(call.integers(promoteAttribute), position) > 0;
        operands.push_back({inputs[position].dtype(), inputs[position].rank() > 0, isPythonNumber});
    }
    const DType dtype = promotedDType(definition.promotion, operands);
    const bool countsBools = dtype == DType::Bool && definition.promotion == Promotion::Arithmetic;
    for (const int position : positions) {
        prim::Expr& x = inputs[position];
        // Half precision is scaled by 65536 or by 1e-9 as it is written, though it can hold neither.
        const bool staysExact = x.dtype() == dtype || (x.rank() == 0 && definition.promotion != Promotion::Common);
        x = cast(x, countsBools ? DType::Int32 : dtype);
        x = staysExact ? x : narrowed(x);
    }
    std::vector<prim::Expr> results = definition.compute(call.withInputs(std::move(inputs)));
    if (countsBools)
        results.front() = cast(results.front(), DType::Bool);
    return results;
}

} // namespace

std::string whyUnsupported(const Node& node)
{
    const auto* text = givenAttribute<std::string>(node, unsupportedAttribute);
    return text ? *text : "the operator " + node.op() + " is not supported";
}

DType promotedDType(Promotion promotion, ArrayRef<PromotedOperand> operands)
{
    std::optional<DType> ofTensors;
    std::optional<DType> ofScalars;
    std::optional<DType> ofNumbers;
    for (const PromotedOperand& operand : operands) {
        if (operand.isPythonNumber)
            ofNumbers = commonDType(ofNumbers, dtypeOfNumber(operand.dtype));
        else if (operand.hasAxes)
            ofTensors = commonDType(ofTensors, operand.dtype);
        else
            ofScalars = commonDType(ofScalars, operand.dtype);
    }
    const DType common = combineStandings(ofTensors, combineStandings(ofScalars, ofNumbers)).value_or(DType::Float32);
    if (promotion == Promotion::Float)
        return isFloat(common) ? common : DType::Float32;
    return promotion == Promotion::Accumulation && !isFloat(common) ? DType::Int64 : common;
}

std::vector<int> promotedPositions(const Operator& definition, int inputCount)
{
    std::vector<int> positions;
    for (int position = 0; definition.promotion != Promotion::None && position < inputCount; ++position) {
        if (definition.roleOf(position) == Port::Role::Data)
            positions.push_back(position);
    }
    return positions;
}

std::int64_t dtypeCode(DType dtype)
{
    switch (dtype) {
    case DType::Bool: return 11;
    case DType::Int32: return 3;
    case DType::Int64: return 4;
    case DType::Float32: return 6;
    case DType::Float64: return 7;
    case DType::UInt8: return 0;
    case DType::Int8: return 1;
    case DType::Int16: return 2;
    case DType::Float16: return 5;
    case DType::BFloat16: return 15;
    case DType::UInt16: return 27;
    case DType::UInt32: return 28;
    case DType::Complex64: return 9;
    case DType::Complex128: return 10;
    case DType::UInt64: break;
    }
    return 29;
}

void ops::addPromotion(Operator& definition)
{
    if (definition.promotion == Promotion::None)
        return;
    definition.attributes.push_back({std::string(promoteAttribute), Dims(), AttributeSpec::Presence::Optional});
    definition.compute = [plain = definition](const Call& call) {
        return call.hasAttribute(promoteAttribute) ? computePromoted(call, plain) : plain.compute(call);
    };
}

} // namespace backstep
