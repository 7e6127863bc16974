#include "core/ops/BeyondOnnx.h"

#include "core/ops/CommonDType.h"
#include "core/ops/Family.h"

#include <limits>
#include <unordered_map>

namespace backstep {
namespace {

/// Operands of lower standing count only where they are of a higher kind: bool, integer, float.
std::optional<DType> combineStandings(std::optional<DType> higher, std::optional<DType> lower)
{
    if (!higher || !lower)
        return higher ? higher : lower;
    const bool lowerCounts = !isFloat(*higher) && (*higher == DType::Bool || isFloat(*lower));
    return lowerCounts ? commonDType(higher, lower) : higher;
}

std::vector<prim::Expr> computePromoted(const Call& call, const Promotion& promotion,
                                        const decltype(Operator::compute)& compute)
{
    std::vector<prim::Expr> inputs = call.inputs();
    std::vector<int> positions;
    std::vector<Promotion::Operand> operands;
    for (int position = promotion.first; position < std::min(promotion.end, countOf(inputs)); ++position) {
        if (const prim::Expr x = inputs[position]; x.defined()) {
            positions.push_back(position);
            operands.push_back(
                {x.dtype(), x.rank() > 0, std::ranges::count(call.integers(promoteAttribute), position) > 0});
        }
    }
    const DType dtype = promotion.dtypeFor(operands);
    const bool countsBools = dtype == DType::Bool && promotion.rule == Promotion::Rule::Arithmetic;
    for (const int position : positions) {
        prim::Expr& x = inputs[position];
        // Half precision is scaled by 65536 or by 1e-9 as it is written, though it can hold neither.
        const bool staysExact = x.dtype() == dtype || (x.rank() == 0 && promotion.rule != Promotion::Rule::Common);
        x = cast(x, countsBools ? DType::Int32 : dtype);
        x = staysExact ? x : narrowed(x);
    }
    std::vector<prim::Expr> results = compute(call.withInputs(std::move(inputs)));
    if (countsBools)
        results.front() = cast(results.front(), DType::Bool);
    return results;
}

} // namespace

std::string whyUnsupported(const Node& node)
{
    const auto reason = node.attributes().find(unsupportedAttribute);
    const auto* text = reason == node.attributes().end() ? nullptr : std::get_if<std::string>(&reason->second);
    return text ? *text : "the operator " + node.op() + " is not supported";
}

DType Promotion::dtypeFor(ArrayRef<Operand> operands) const
{
    std::optional<DType> ofTensors;
    std::optional<DType> ofScalars;
    std::optional<DType> ofNumbers;
    for (const Operand& operand : operands) {
        if (operand.isPythonNumber)
            ofNumbers = commonDType(ofNumbers, isFloat(operand.dtype) ? DType::Float32 : operand.dtype);
        else if (operand.hasAxes)
            ofTensors = commonDType(ofTensors, operand.dtype);
        else
            ofScalars = commonDType(ofScalars, operand.dtype);
    }
    const DType common = combineStandings(ofTensors, combineStandings(ofScalars, ofNumbers)).value_or(DType::Float32);
    if (rule == Rule::Float)
        return isFloat(common) ? common : DType::Float32;
    return rule == Rule::Accumulation && !isFloat(common) ? DType::Int64 : common;
}

const Promotion* promotionOf(std::string_view op)
{
    static const auto promotions = [] {
        using Rule = Promotion::Rule;
        constexpr int all = std::numeric_limits<int>::max();
        std::unordered_map<std::string_view, Promotion> table;
        const auto add = [&](Promotion promotion, ArrayRef<std::string_view> names) {
            for (const std::string_view name : names)
                table.emplace(name, promotion);
        };
        add({Rule::Arithmetic, 0, all}, {"add", "sub", "mul"});
        add({Rule::Common, 0, all}, {"pow", "mod", "floor_div", "max", "min", "clip", "concat", "equal", "less",
                                     "less_or_equal", "greater", "greater_or_equal"});
        add({Rule::Common, 1, all}, {"where"});
        add({Rule::Float, 0, all},
            {"div",   "atan2", "xlogy", "reciprocal", "sqrt",  "rsqrt",  "exp",     "expm1", "log",
             "log1p", "erf",   "sin",   "cos",        "tan",   "asin",   "acos",    "atan",  "sinh",
             "cosh",  "tanh",  "asinh", "acosh",      "atanh", "lgamma", "sigmoid", "erfc"});
        add({Rule::Float, 0, 1}, {"reduce_log_sum_exp"});
        add({Rule::Accumulation, 0, 1}, {"reduce_sum", "reduce_prod", "cumsum", "cumprod"});
        return table;
    }();
    const auto found = promotions.find(op);
    return found == promotions.end() ? nullptr : &found->second;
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
    case DType::UInt64: break;
    }
    return 29;
}

void ops::addPromotion(Operator& definition)
{
    const Promotion* promotion = promotionOf(definition.name);
    if (!promotion)
        return;
    definition.attributes.push_back({std::string(promoteAttribute), Dims(), AttributeSpec::Presence::Optional});
    definition.compute = [promotion, compute = std::move(definition.compute)](const Call& call) {
        return call.hasAttribute(promoteAttribute) ? computePromoted(call, *promotion, compute) : compute(call);
    };
}

} // namespace backstep
