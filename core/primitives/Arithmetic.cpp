// The functions of Expr.h that make tensors and compute with them.

#include "core/base/Error.h"
#include "core/primitives/Complex.h"
#include "core/primitives/Trace.h"
#include "core/primitives/Unsigned.h"

#include <limits>
#include <numeric>
#include <utility>

namespace backstep::prim {
namespace {

bool acceptsComplex(Primitive primitive)
{
    using enum Primitive;
    constexpr std::array others{Neg,           Abs,       Pow,       Equal,         Select,        RealPart,
                                ImaginaryPart, Conjugate, ReduceSum, ReduceProduct, CumulativeSum, MatMul};
    return (primitive >= Sqrt && primitive <= Div && primitive != Erf) || std::ranges::count(others, primitive) > 0;
}

bool accepts(Primitive primitive, DType dtype)
{
    if (isComplex(dtype))
        return acceptsComplex(primitive);
    switch (primitive) {
    case Primitive::MakeComplex: return dtype == DType::Float32 || dtype == DType::Float64;
    case Primitive::Not: return dtype == DType::Bool;
    case Primitive::Random: return dtype == DType::Int64;
    case Primitive::Max:
    case Primitive::Min:
    case Primitive::Equal:
    case Primitive::Less:
    case Primitive::LessEqual:
    case Primitive::Select:
    case Primitive::ReduceMax:
    case Primitive::ReduceMin: return true;
    case Primitive::Pow: return isFloat(dtype);
    case Primitive::BitAnd: return isInteger(dtype);
    default:
        return primitive >= Primitive::Floor && primitive <= Primitive::Erf ? isFloat(dtype) : dtype != DType::Bool;
    }
}

DType commonDType(Primitive primitive, ArrayRef<Expr> operands)
{
    const DType dtype = operands.front().dtype();
    for (const Expr operand : operands) {
        if (operand.dtype() != dtype)
            fail("{} needs operands of one type, but got {} and {}", primitiveName(primitive), dtypeName(dtype),
                 dtypeName(operand.dtype()));
    }
    if (!accepts(primitive, dtype))
        fail("{} does not take {}", primitiveName(primitive), dtypeName(dtype));
    return dtype;
}

DType resultDType(Primitive primitive, ArrayRef<Expr> operands)
{
    if (primitive == Primitive::Select) {
        if (operands[0].dtype() != DType::Bool)
            fail("the condition must be bool, but is {}", dtypeName(operands[0].dtype()));
        return commonDType(primitive, operands.slice(1));
    }
    const DType dtype = commonDType(primitive, operands);
    if (primitive >= Primitive::Equal && primitive <= Primitive::LessEqual)
        return DType::Bool;
    if (primitive == Primitive::MakeComplex)
        return complexTypeOf(dtype);
    if (primitive == Primitive::Abs || primitive == Primitive::RealPart || primitive == Primitive::ImaginaryPart)
        return realTypeOf(dtype);
    return primitive == Primitive::Random ? DType::Float32 : dtype;
}

Dims withMatrix(DimsRef batch, std::int64_t rows, std::int64_t columns)
{
    Dims sizes = batch.vec();
    sizes.insert(sizes.end(), {rows, columns});
    return sizes;
}

DimsRef batchOf(Expr matrices)
{
    return DimsRef(matrices.sizes()).slice(0, matrices.rank() - 2);
}

} // namespace

DType Expr::dtype() const
{
    return instructionOf(*this).dtype;
}

const Dims& Expr::sizes() const
{
    return instructionOf(*this).sizes;
}

Expr constant(Trace& trace, const Tensor& value)
{
    return trace.add({.primitive = Primitive::Constant,
                      .dtype = value.dtype(),
                      .sizes = value.sizes().vec(),
                      .value = value.contiguous()});
}

Expr full(Trace& trace, DType dtype, DimsRef sizes, double value)
{
    const DType exact = dtype == DType::UInt64 ? dtype : heldAs(dtype);
    return broadcast(constant(trace, Tensor::full(exact, {}, value).relabeled(dtype)), sizes);
}

Expr integer(Trace& trace, std::int64_t value)
{
    return constant(trace, Tensor::scalar(value));
}

Expr scalarLike(Expr other, double value)
{
    return full(other.trace(), other.dtype(), {}, value);
}

Expr zerosLike(Expr other)
{
    return full(other.trace(), other.dtype(), other.sizes(), 0);
}

Expr iota(Trace& trace, DimsRef sizes)
{
    return trace.add({.primitive = Primitive::Iota, .dtype = DType::Int64, .sizes = sizes.vec()});
}

Tensor read(Expr x)
{
    return x.trace().read(x);
}

bool isOnHost(Expr x)
{
    return instructionOf(x).onHost;
}

Expr elementwise(Primitive primitive, ArrayRef<Expr> operands)
{
    Instruction instruction{.primitive = primitive, .dtype = resultDType(primitive, operands)};
    if (operands.front().dtype() == DType::UInt64) {
        if (const Expr result = unsignedElementwise(primitive, operands); result.defined())
            return result;
    }
    for (const Expr operand : operands)
        instruction.sizes = broadcastSizes(instruction.sizes, operand.sizes());
    for (const Expr operand : operands)
        instruction.operands.push_back(broadcast(operand, instruction.sizes).id());
    return operands.front().trace().add(std::move(instruction));
}

Expr cast(Expr x, DType dtype)
{
    if (x.dtype() == dtype)
        return x;
    if (isComplex(x.dtype()) && !isComplex(dtype))
        return dtype == DType::Bool ? !equal(x, 0) : cast(realPart(x), dtype);
    if (isComplex(dtype) && !isComplex(x.dtype()))
        return makeComplex(cast(x, realTypeOf(dtype)), full(x.trace(), realTypeOf(dtype), {}, 0));
    if (x.dtype() == DType::UInt64 && isFloat(dtype))
        return unsignedToFloat(x, dtype);
    if (isFloat(x.dtype()) && dtype == DType::UInt64)
        return floatToUnsigned(x);
    const Expr held =
        x.trace().add({.primitive = Primitive::Cast, .dtype = dtype, .sizes = x.sizes(), .operands = {x.id()}});
    return isFloat(dtype) ? held : narrowed(held);
}

Expr select(Expr condition, Expr ifTrue, Expr ifFalse)
{
    return elementwise(Primitive::Select, {condition, ifTrue, ifFalse});
}

Expr select(Expr condition, Expr ifTrue, double ifFalse)
{
    return select(condition, ifTrue, scalarLike(ifTrue, ifFalse));
}

Expr select(Expr condition, double ifTrue, Expr ifFalse)
{
    return select(condition, scalarLike(ifFalse, ifTrue), ifFalse);
}

Expr isNan(Expr x)
{
    return !equal(x, x);
}

Expr isInf(Expr x)
{
    if (!isFloat(x.dtype()))
        return full(x.trace(), DType::Bool, x.sizes(), 0);
    if (isComplex(x.dtype()))
        return isInf(realPart(x)) | isInf(imaginaryPart(x));
    return equal(abs(x), std::numeric_limits<double>::infinity());
}

Expr sign(Expr x)
{
    if (isComplex(x.dtype())) {
        const Expr size = select(equal(x, 0), 1, abs(x));
        return makeComplex(realPart(x) / size, imaginaryPart(x) / size);
    }
    return cast(x > 0.0, x.dtype()) - cast(x < 0.0, x.dtype());
}

Expr uniform(Expr key, DimsRef sizes)
{
    return elementwise(Primitive::Random, {key, iota(key.trace(), sizes)});
}

Expr reduce(Primitive primitive, Expr x, DimsRef axes)
{
    const bool isExtreme = primitive == Primitive::ReduceMax || primitive == Primitive::ReduceMin;
    if (isExtreme && x.dtype() == DType::UInt64)
        return unsignedExtreme(primitive, x, axes);
    Instruction instruction{
        .primitive = primitive, .dtype = commonDType(primitive, {x}), .sizes = x.sizes(), .operands = {x.id()}};
    for (const std::int64_t given : axes) {
        const int axis = normalizeAxis(given, x.rank());
        if (std::exchange(instruction.sizes[axis], 1) != 1)
            instruction.axes.push_back(axis);
    }
    std::ranges::sort(instruction.axes);
    if (instruction.axes.empty())
        return x;
    // The identity of the held type is beyond the range of a narrow one.
    if (isExtreme && x.count() == 0 && isNarrow(x.dtype()) && isInteger(x.dtype()))
        return full(x.trace(), x.dtype(), instruction.sizes,
                    primitive == Primitive::ReduceMax ? traitsOf(x.dtype()).lowest : traitsOf(x.dtype()).largest);
    return x.trace().add(std::move(instruction));
}

Expr sum(Expr x, DimsRef axes)
{
    return reduce(Primitive::ReduceSum, x, axes);
}

Dims allAxes(Expr x)
{
    Dims axes(x.rank());
    std::iota(axes.begin(), axes.end(), 0);
    return axes;
}

Expr sumTo(Expr x, DimsRef sizes)
{
    const int lead = x.rank() - countOf(sizes);
    if (lead < 0)
        return broadcast(x, sizes);
    Dims axes;
    for (int axis = 0; axis < x.rank(); ++axis) {
        if (axis < lead || sizes[axis - lead] == 1)
            axes.push_back(axis);
    }
    const Expr summed = sum(x, axes);
    return broadcast(reshape(summed, DimsRef(summed.sizes()).slice(lead)), sizes);
}

Expr cumulativeSum(Expr x, std::int64_t axis)
{
    return x.trace().add({.primitive = Primitive::CumulativeSum,
                          .dtype = commonDType(Primitive::CumulativeSum, {x}),
                          .sizes = x.sizes(),
                          .operands = {x.id()},
                          .axes = {normalizeAxis(axis, x.rank())}});
}

Expr matmul(Expr left, Expr right)
{
    const DType dtype = commonDType(Primitive::MatMul, {left, right});
    if (left.rank() < 2 || right.rank() < 2 || left.size(-1) != right.size(-2))
        fail("cannot multiply matrices of shapes {} and {}", formatDims(left.sizes()), formatDims(right.sizes()));
    const std::int64_t m = left.size(-2);
    const std::int64_t k = left.size(-1);
    const std::int64_t n = right.size(-1);
    const Dims batch = broadcastSizes(batchOf(left), batchOf(right));
    const Dims sizes = withMatrix(batch, m, n);
    // One tall product is quicker, and its weight's gradient needs no copy per batch.
    if (right.rank() == 2 && left.rank() > 2)
        return reshape(matmul(reshape(left, {elementCount(batch) * m, k}), right), sizes);
    return left.trace().add(
        {.primitive = Primitive::MatMul,
         .dtype = dtype,
         .sizes = sizes,
         .operands = {broadcast(left, withMatrix(batch, m, k)).id(), broadcast(right, withMatrix(batch, k, n)).id()}});
}

} // namespace backstep::prim
