#include "core/ops/Operands.h"

#include "core/ops/CommonDType.h"

namespace backstep::ops {
namespace {

bool canMix(DType left, DType right)
{
    return heldAs(left) == heldAs(right) || (isFloat(left) && isFloat(right) && isComplex(left) == isComplex(right));
}

} // namespace

std::string typeOf(Expr x)
{
    return formatType(x.dtype(), x.sizes());
}

Exprs promoted(ArrayRef<Expr> operands)
{
    Expr first;
    std::optional<DType> ofTensors;
    std::optional<DType> ofScalars;
    for (const Expr x : operands) {
        if (!x.defined())
            continue;
        first = first.defined() ? first : x;
        if (!canMix(first.dtype(), x.dtype()))
            fail("the operands must have one dtype, but are {} and {}", typeOf(first), typeOf(x));
        std::optional<DType>& common = x.rank() > 0 ? ofTensors : ofScalars;
        common = commonDType(common, x.dtype());
    }
    Exprs result;
    for (const Expr x : operands)
        result.push_back(x.defined() ? cast(x, ofTensors ? *ofTensors : *ofScalars) : x);
    return result;
}

Expr storableIn(Expr target, Expr values)
{
    if (!canMix(values.dtype(), target.dtype()))
        fail("cannot write {} into {}: the dtypes differ", typeOf(values), typeOf(target));
    return cast(values, target.dtype());
}

Expr assignable(Expr values, DType dtype, DimsRef sizes)
{
    while (values.rank() > countOf(sizes) && values.size(0) == 1)
        values = squeeze(values, 0);
    requireBroadcastsTo(values, sizes, "values");
    return broadcast(cast(values, dtype), sizes);
}

void requireFloat(Expr x, std::string_view what)
{
    if (!isFloat(x.dtype()))
        fail("'{}' must hold floats, but is {}", what, typeOf(x));
}

void requireBool(Expr x, std::string_view what)
{
    if (x.dtype() != DType::Bool)
        fail("'{}' must hold bools, but is {}", what, typeOf(x));
}

void requireRank(Expr x, int rank, std::string_view what)
{
    if (x.rank() != rank)
        fail("'{}' must have rank {}, but is {}", what, rank, typeOf(x));
}

void requireRankAtLeast(Expr x, int rank, std::string_view what)
{
    if (x.rank() < rank)
        fail("'{}' must have rank {} or more, but is {}", what, rank, typeOf(x));
}

void requireSizes(Expr x, DimsRef sizes, std::string_view what)
{
    if (!sizes.equals(x.sizes()))
        fail("'{}' must have shape {}, but is {}", what, formatDims(sizes), typeOf(x));
}

void requireBroadcastsTo(Expr x, DimsRef sizes, std::string_view what)
{
    const auto stretches = [](std::int64_t from, std::int64_t to) { return from == 1 || from == to; };
    if (x.rank() > countOf(sizes) || !std::ranges::equal(x.sizes(), sizes.slice(sizes.size() - x.rank()), stretches))
        fail("'{}' must broadcast to {}, but is {}", what, formatDims(sizes), typeOf(x));
}

Expr asScalar(Expr x, std::string_view what)
{
    if (x.count() != 1)
        fail("'{}' must have one element, but is {}", what, typeOf(x));
    return reshape(x, {});
}

Expr withBytesAsMask(Expr x)
{
    return x.dtype() == DType::UInt8 ? cast(x, DType::Bool) : x;
}

Expr asIndices(Expr x, std::string_view what)
{
    if (!isInteger(x.dtype()))
        fail("'{}' must hold integers, but is {}", what, typeOf(x));
    return cast(x, DType::Int64);
}

Expr asIndexList(Expr x, std::string_view what)
{
    if (x.rank() > 1)
        fail("'{}' must be a list of integers, but is {}", what, typeOf(x));
    return reshape(asIndices(x, what), {x.count()});
}

Dims readIntegers(Expr x, std::string_view what)
{
    if (x.count() == 0)
        return {};
    return read(asIndexList(x, what)).toInts();
}

std::int64_t readInteger(Expr x, std::string_view what)
{
    return read(asScalar(asIndices(x, what), what)).toInts().front();
}

Dims normalizeAxes(DimsRef axes, int rank)
{
    Dims positions;
    for (const std::int64_t axis : axes) {
        const int position = normalizeAxis(axis, rank);
        if (std::ranges::count(positions, position) > 0)
            fail("the axes {} name axis {} twice", formatDims(axes), position);
        positions.push_back(position);
    }
    return positions;
}

std::string_view choice(const Call& call, std::string_view name, ArrayRef<std::string_view> choices)
{
    const std::string& given = call.text(name);
    if (std::ranges::count(choices, given) > 0)
        return given;
    std::string listed;
    for (const std::string_view option : choices)
        listed += fmt::format("{}'{}'", listed.empty() ? "" : ", ", option);
    fail("{} '{}' is not supported; the choices are {}", name, given, listed);
}

DType dtypeOr(const Call& call, DType fallback)
{
    return call.hasAttribute("dtype") ? call.dtype("dtype") : fallback;
}

} // namespace backstep::ops
