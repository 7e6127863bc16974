#include "core/ops/Checks.h"

#include "core/ops/BeyondOnnx.h"
#include "core/ops/Operands.h"
#include "core/ops/Recorded.h"
#include "core/primitives/Checks.h"

namespace backstep {

bool isCheck(const Node& node)
{
    return node.op() == op::Raise || node.op() == op::RequireRange || node.op() == op::Decision ||
           (node.op() == op::Replayed && node.outputs().empty());
}

std::string outOfRangeMessage(std::string_view what, bool hasLow, bool hasHigh)
{
    const std::string_view oneSided = hasLow ? "{} or more" : "{} or less";
    return fmt::format("{} is {{}}, which is out of range ({})", what, hasLow && hasHigh ? "{} to {}" : oneSided);
}

namespace ops {
namespace {

void requireFitsInPlace(Expr target, Expr result)
{
    if (result.sizes() != target.sizes())
        failForOperand("it works in place on {}, but its operands broadcast to {}", typeOf(target),
                       formatDims(result.sizes()));
    if ((isFloat(result.dtype()) && !isFloat(target.dtype())) ||
        (isComplex(result.dtype()) && !isComplex(target.dtype())))
        failForOperand("it works in place on {}, which cannot hold a result of {}", typeOf(target),
                       dtypeName(result.dtype()));
}

} // namespace

std::string withGapsFilled(std::string_view message, const std::vector<std::string>& values)
{
    std::string filled;
    for (const std::string& value : values) {
        const std::size_t gap = message.find("{}");
        if (gap == std::string_view::npos)
            break;
        filled.append(message.substr(0, gap)).append(value);
        message.remove_prefix(gap + 2);
    }
    return filled.append(message);
}

void requireRange(Expr x, Expr low, Expr high, std::string_view what)
{
    if (!low.defined() && !high.defined())
        fail("it needs a bound, 'low' or 'high'");
    // Integers are compared with a fractional bound as floats, and otherwise at full width.
    DType dtype = isFloat(x.dtype()) ? x.dtype() : DType::Int64;
    for (const Expr bound : {low, high}) {
        if (bound.defined() && isFloat(bound.dtype()) && !isFloat(dtype))
            dtype = bound.dtype();
    }
    const Expr number = cast(x, dtype);
    Exprs quoted{x};
    Expr isWithin;
    if (low.defined()) {
        quoted.push_back(broadcast(low, x.sizes()));
        isWithin = cast(low, dtype) <= number;
    }
    if (high.defined()) {
        quoted.push_back(broadcast(high, x.sizes()));
        const Expr isBelow = number <= cast(high, dtype);
        isWithin = isWithin.defined() ? isWithin & isBelow : isBelow;
    }
    stopWhere(!isWithin, Fault::Kind::Operand, quoted,
              [message = outOfRangeMessage(what, low.defined(), high.defined())](const auto& values) {
                  return withGapsFilled(message, values);
              });
}

void checkIndices(const Call& call, Expr indices, DimsRef sizes)
{
    if (!call.flag(checkedAttribute))
        return;
    Dims last;
    for (const std::int64_t size : sizes)
        last.push_back(size - 1);
    const Tensor high = Tensor::fromInts(DType::Int64, sizes.size() == 1 ? Dims() : Dims{countOf(sizes)}, last);
    requireRange(indices, integer(call.trace(), 0), constant(call.trace(), high), "the index");
}

void addInPlaceCheck(Operator& definition)
{
    const bool isVariadic = !definition.inputs.empty() && definition.inputs.back().arity == Port::Arity::Variadic;
    if (promotedPositions(definition, isVariadic ? 2 : countOf(definition.inputs)).size() < 2)
        return;
    definition.attributes.push_back({inPlaceAttribute, std::int64_t{0}, AttributeSpec::Presence::Optional});
    definition.compute = [compute = std::move(definition.compute)](const Call& call) {
        Exprs results = compute(call);
        if (!call.hasAttribute(inPlaceAttribute))
            return results;
        const std::int64_t position = call.integer(inPlaceAttribute);
        if (position < 0 || position >= countOf(call.inputs()) || !call.hasInput(static_cast<int>(position)))
            fail("in_place must be the position of one of its inputs, but is {}", position);
        const Expr target = call.input(static_cast<int>(position));
        requireFitsInPlace(target, results.front());
        // A model that is converted to half precision has no cast for `half += float`, which stays half.
        if (isHalf(target.dtype()) && isFloat(results.front().dtype()))
            results.front() = cast(results.front(), target.dtype());
        return results;
    };
}

} // namespace ops

} // namespace backstep
