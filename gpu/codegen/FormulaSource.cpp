#include "gpu/codegen/FormulaSource.h"

#include "core/tensor/Convert.h"
#include "gpu/codegen/Pass.h"

#include <fmt/core.h>

#include <cassert>
#include <cstring>

namespace backstep::gpu {
namespace {

constexpr std::int64_t workOfSimpleStep = 4;
constexpr std::int64_t workOfFunction = 40;
/// Of `remainder` in real.glsl, over the widest gap between two exponents, with the one that leaves the loop.
constexpr std::int64_t float32RemainderIterations = 9;
constexpr std::int64_t float64RemainderIterations = 193;

/// Empty for a primitive that is not one.
std::string_view transcendentalFunction(Primitive primitive)
{
    switch (primitive) {
    case Primitive::Exp: return "exponential({})";
    case Primitive::Expm1: return "expm1({})";
    case Primitive::Log: return "logarithm({})";
    case Primitive::Log1p: return "log1p({})";
    case Primitive::Sin: return "sine({})";
    case Primitive::Cos: return "cosine({})";
    case Primitive::Tan: return "tangent({})";
    case Primitive::Asin: return "arcSine({})";
    case Primitive::Acos: return "arcCosine({})";
    case Primitive::Atan: return "arcTangent({})";
    case Primitive::Tanh: return "hyperbolicTangent({})";
    case Primitive::Erf: return "erf({})";
    case Primitive::Pow: return "power({}, {})";
    default: return {};
    }
}

std::string_view expressionPattern(Primitive primitive)
{
    switch (primitive) {
    case Primitive::Neg: return "negate({})";
    case Primitive::Abs: return "magnitude({})";
    case Primitive::Not: return "!{}";
    case Primitive::Floor: return "roundDown({})";
    case Primitive::Ceil: return "roundUp({})";
    case Primitive::Round: return "roundToEven({})";
    case Primitive::RoundFloat16: return "roundToFloat16({})";
    case Primitive::RoundBFloat16: return "roundToBFloat16({})";
    case Primitive::BitAnd: return "{} & {}";
    case Primitive::Sqrt: return "squareRoot({})";
    case Primitive::Add: return "add({}, {})";
    case Primitive::Sub: return "{} - {}";
    case Primitive::Mul: return "multiply({}, {})";
    case Primitive::Div: return "divide({}, {})";
    case Primitive::Rem: return "remainder({}, {})";
    case Primitive::Max: return "maximum({}, {})";
    case Primitive::Min: return "minimum({}, {})";
    case Primitive::Equal: return "{} == {}";
    case Primitive::Less: return "less({}, {})";
    case Primitive::LessEqual: return "lessEqual({}, {})";
    case Primitive::Random: return "randomUniform({}, {})";
    case Primitive::Select: return "{} ? {} : {}";
    default: return transcendentalFunction(primitive);
    }
}

std::string castExpression(DType from, DType to, const std::string& value)
{
    if (isFloat(from) && to == DType::Bool)
        return fmt::format("!isZero({})", value);
    if (isFloat(from) && isInteger(to))
        return fmt::format("{}({})", to == DType::Int32 ? "toInt32" : "toInt64", value);
    return fmt::format("{}({})", glslType(to), value);
}

std::string offsetExpression(int operand, bool hasInnerIndex)
{
    const std::string outer = fmt::format("OUTER_OFFSET({}, outer)", operand);
    return hasInnerIndex ? fmt::format("{} + INNER_OFFSET({}, inner)", outer, operand) : outer;
}

std::string stepExpression(const Formula& formula, const ScalarOp& step, bool hasInnerIndex)
{
    const auto operand = [&](int position) { return fmt::format("v{}", step.operands.at(position)); };
    if (step.primitive == Primitive::Iota)
        return fmt::format("{}({})", glslType(step.dtype), offsetExpression(countOf(formula.inputs), hasInnerIndex));
    if (step.primitive == Primitive::Cast)
        return castExpression(formula.steps[step.operands[0]].dtype, step.dtype, operand(0));
    assert(isElementwise(step.primitive));
    return fmt::format(fmt::runtime(expressionPattern(step.primitive)), operand(0), operand(1), operand(2));
}

void noteNeeds(FormulaSource& source, const ScalarOp& step)
{
    const bool isFloat64 = step.dtype == DType::Float64;
    const bool isTranscendental = !transcendentalFunction(step.primitive).empty();
    const bool divides = step.primitive == Primitive::Div || step.primitive == Primitive::Rem;
    source.usesIota = source.usesIota || step.primitive == Primitive::Iota;
    source.usesFloat64 = source.usesFloat64 || isFloat64;
    source.canFault = source.canFault || (divides && isInteger(step.dtype));
    source.isSupported = source.isSupported && !(isFloat64 && isTranscendental);
    source.work += isTranscendental || divides ? workOfFunction : workOfSimpleStep;
    if (step.primitive == Primitive::Rem && isFloat(step.dtype))
        source.loopIterations += isFloat64 ? float64RemainderIterations : float32RemainderIterations;
}

} // namespace

FormulaSource FormulaSource::of(const Formula& formula, bool hasInnerIndex, const std::map<int, std::string>& variables)
{
    FormulaSource source;
    for (int index = 0; index < countOf(formula.steps); ++index) {
        const ScalarOp& step = formula.steps[index];
        noteNeeds(source, step);
        source.statements += fmt::format("    {} v{}", glslType(step.dtype), index);
        if (step.primitive == Primitive::Input && variables.contains(step.operands[0])) {
            source.statements += fmt::format(" = {};\n", variables.at(step.operands[0]));
        } else if (step.primitive == Primitive::Input) {
            const int input = step.operands[0];
            source.statements +=
                fmt::format("; LOAD({}, {}, v{});\n", input, offsetExpression(input, hasInnerIndex), index);
            source.work += workOfMemoryAccess;
        } else if (step.primitive == Primitive::Constant) {
            source.statements += fmt::format("; LOAD_CONSTANT({}, v{});\n", source.constants.size(), index);
            source.constants.push_back(constantBits(step));
        } else {
            source.statements += fmt::format(" = {};\n", stepExpression(formula, step, hasInnerIndex));
        }
    }
    return source;
}

ScalarOp inputStep(DType dtype, int input)
{
    return {.primitive = Primitive::Input, .dtype = dtype, .operands = {input, -1, -1}};
}

std::uint64_t constantBits(const ScalarOp& constant)
{
    return visitDType(constant.dtype, [&]<typename T>(T) {
        const T value =
            std::is_floating_point_v<T> ? convertElement<T>(constant.real) : static_cast<T>(constant.integer);
        std::uint64_t bits = 0;
        std::memcpy(&bits, &value, sizeof value);
        return bits;
    });
}

} // namespace backstep::gpu
