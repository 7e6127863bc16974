#include "core/ops/Composites.h"
#include "core/ops/Indices.h"
#include "core/ops/Operands.h"
#include "core/ops/Window.h"

namespace backstep::ops {
namespace {

/// A scale or a zero point, in a shape that broadcasts to that of `x`: one for all, for each slice, or for each block.
Expr spreadOver(const Call& call, Expr x, Expr parameter, std::string_view what)
{
    const std::int64_t block = call.integer("block_size");
    if (block < 0)
        fail("block_size must not be negative, but is {}", block);
    if (parameter.count() == 1 && (block == 0 || parameter.rank() != x.rank()))
        return reshape(parameter, {});
    const int axis = x.rank() == 1 ? 0 : normalizeAxis(call.integer("axis"), x.rank());
    if (block == 0) {
        requireSizes(parameter, {x.size(axis)}, what);
        return alongAxis(parameter, axis, x.rank());
    }
    requireSizes(parameter, withSize(x.sizes(), axis, x.size(axis) / block + (x.size(axis) % block > 0 ? 1 : 0)), what);
    return take(parameter, axis, iota(x.trace(), {x.size(axis)}) / integer(x.trace(), block));
}

/// Rounds `levels`, adds the zero point, and saturates.
Expr quantized(Expr levels, Expr zeroPoint)
{
    const DType dtype = zeroPoint.dtype();
    if (!isInteger(dtype) || traitsOf(dtype).packedSize > 2)
        fail("quantizing to {} is not supported; the choices are int8, uint8, int16 and uint16", dtypeName(dtype));
    return cast(clamp(round(levels) + cast(zeroPoint, levels.dtype()), traitsOf(dtype).lowest, traitsOf(dtype).largest),
                dtype);
}

Expr quantizeLinear(const Call& call)
{
    const Expr x = detach(call.input(0));
    const Expr scale = spreadOver(call, x, detach(call.input(1)), "scale");
    const DType dtype = call.hasAttribute("output_dtype") ? call.dtype("output_dtype") : DType::UInt8;
    const Expr zero =
        call.hasInput(2) ? spreadOver(call, x, call.input(2), "zero_point") : full(call.trace(), dtype, {}, 0);
    if (call.hasAttribute("output_dtype") && zero.dtype() != dtype)
        fail("output_dtype is {}, but 'zero_point' is {}", dtypeName(dtype), typeOf(call.input(2)));
    DType precision = call.hasAttribute("precision") ? call.dtype("precision") : scale.dtype();
    if (!isFloat(precision))
        precision = DType::Float64;
    return quantized(narrowed(narrowed(cast(x, precision)) / narrowed(cast(scale, precision))), zero);
}

/// The integers `x` less their zero point, which may be undefined, as int32.
Expr centred(Expr x, Expr zeroPoint)
{
    if (!isInteger(x.dtype()) || heldAs(x.dtype()) != DType::Int32)
        fail("quantized values are integers of 8 or 16 bits, or int32, but one operand is {}", typeOf(x));
    if (!zeroPoint.defined())
        return cast(x, DType::Int32);
    if (zeroPoint.dtype() != x.dtype())
        fail("{} has a zero point of another dtype, {}", typeOf(x), dtypeName(zeroPoint.dtype()));
    requireBroadcastsTo(zeroPoint, x.sizes(), "zero_point");
    return cast(x, DType::Int32) - cast(zeroPoint, DType::Int32);
}

Expr dequantizeLinear(const Call& call)
{
    const Expr x = call.input(0);
    requireFloat(call.input(1), "scale");
    const Expr scale = spreadOver(call, x, call.input(1), "scale");
    const Expr zero = call.hasInput(2) ? spreadOver(call, x, call.input(2), "zero_point") : Expr();
    const DType dtype = call.hasAttribute("output_dtype") ? call.dtype("output_dtype") : scale.dtype();
    if (!isFloat(dtype))
        fail("output_dtype must be a float type, but is {}", dtypeName(dtype));
    return cast(centred(x, zero), dtype) * cast(scale, dtype);
}

Exprs quantizeDynamically(const Call& call)
{
    const Expr x = call.input(0);
    requireFloat(x, "x");
    const Expr zero = scalarLike(x, 0);
    const Expr lowest = minimum(reshape(reduce(Primitive::ReduceMin, x, allAxes(x)), {}), zero);
    const Expr span = maximum(reshape(reduce(Primitive::ReduceMax, x, allAxes(x)), {}), zero) - lowest;
    const Expr scale = select(equal(span, 0), 1, span / 255);
    const Expr zeroPoint = quantized(-lowest / scale, full(call.trace(), DType::UInt8, {}, 0));
    return {quantized(x / scale, zeroPoint), scale, zeroPoint};
}

/// A list with one element for each slice of an axis is laid along it. Other shapes broadcast as they are.
Expr perSlice(Expr parameter, int axis, int rank)
{
    if (!parameter.defined())
        return parameter;
    if (parameter.count() == 1)
        return reshape(parameter, {});
    return parameter.rank() == 1 && axis >= 0 && axis < rank ? alongAxis(parameter, axis, rank) : parameter;
}

/// Runs `multiply` on integers, as floats that are wide enough to hold every sum of `depth` products.
Expr exactProducts(const std::function<Expr(Expr, Expr)>& multiply, Expr a, Expr b, std::int64_t depth)
{
    constexpr std::int64_t deepestInFloat32 = (1 << 24) / (255 * 255);
    const DType wide = depth <= deepestInFloat32 ? DType::Float32 : DType::Float64;
    return cast(cast(round(multiply(cast(a, wide), cast(b, wide))), DType::Int64), DType::Int32);
}

Expr centredBytes(Expr x, Expr zeroPoint, int axis)
{
    if (x.dtype() != DType::Int8 && x.dtype() != DType::UInt8)
        fail("the operands must hold int8 or uint8, but one is {}", typeOf(x));
    return centred(x, perSlice(zeroPoint, axis, x.rank()));
}

Expr integerProduct(Expr a, Expr zeroOfA, Expr b, Expr zeroOfB)
{
    requireRankAtLeast(a, 1, "a");
    const auto multiply = [](Expr left, Expr right) { return applied("matmul", {left, right}, {}); };
    return exactProducts(multiply, centredBytes(a, zeroOfA, a.rank() - 2), centredBytes(b, zeroOfB, b.rank() - 1),
                         a.size(-1));
}

Expr integerConvolution(const Call& call, Expr x, Expr zeroOfX, Expr weight, Expr zeroOfWeight)
{
    requireRankAtLeast(weight, 3, "weight");
    // The quantised convolutions have all the attributes of `conv`.
    const auto convolve = [&](Expr image, Expr kernel) {
        return findOperator("conv")->compute(call.withInputs({image, kernel, Expr()})).front();
    };
    return exactProducts(convolve, centredBytes(x, zeroOfX.defined() ? asScalar(zeroOfX, "x_zero_point") : zeroOfX, 0),
                         centredBytes(weight, zeroOfWeight, 0), elementCount(DimsRef(weight.sizes()).slice(1)));
}

/// Of an operator whose inputs are each operand with its scale and zero point, and then those of the result.
Expr requantized(const Call& call, Expr sums, int firstAxis, int secondAxis)
{
    const auto scale = [&](int position, int axis) {
        requireFloat(call.input(position), "scale");
        const Expr spread = perSlice(cast(detach(call.input(position)), DType::Float32), axis, sums.rank());
        requireBroadcastsTo(spread, sums.sizes(), "scale");
        return spread;
    };
    const Expr zeroPoint = perSlice(call.input(7), firstAxis, sums.rank());
    requireBroadcastsTo(zeroPoint, sums.sizes(), "y_zero_point");
    return quantized(cast(sums, DType::Float32) * (scale(1, firstAxis) * scale(4, secondAxis) / scale(6, firstAxis)),
                     zeroPoint);
}

Expr quantizedProduct(const Call& call)
{
    const Expr sums = integerProduct(call.input(0), call.input(2), call.input(3), call.input(5));
    return requantized(call, sums, sums.rank() - (call.input(3).rank() == 1 ? 1 : 2), sums.rank() - 1);
}

Expr quantizedConvolution(const Call& call)
{
    Expr sums = integerConvolution(call, call.input(0), call.input(2), call.input(3), call.input(5));
    const int channelAxis = sums.rank() + 1 - call.input(3).rank();
    if (call.hasInput(8)) {
        requireSizes(call.input(8), {sums.size(channelAxis)}, "bias");
        sums = sums + alongAxis(centred(call.input(8), {}), channelAxis, sums.rank());
    }
    return requantized(call, sums, channelAxis, channelAxis);
}

} // namespace

void addQuantization(Family family)
{
    family
        .add("quantize_linear", {"x", "scale", "zero_point?"},
             "round(x / scale) + zero_point, saturated. Scales are per tensor, slice or block.", quantizeLinear)
        .attribute("axis", 1)
        .attribute("block_size", 0)
        .optional("output_dtype", "uint8")
        .optional("precision", "float32")
        .noGradient();
    family
        .add("dequantize_linear", {"x", "scale", "zero_point?"}, "(x - zero_point) * scale. The scale gets a gradient.",
             dequantizeLinear)
        .attribute("axis", 1)
        .attribute("block_size", 0)
        .optional("output_dtype", "float32");
    family
        .add("dynamic_quantize_linear", {"x"}, "Quantizes to uint8, over the range of x. The scale has a gradient.",
             quantizeDynamically)
        .outputs({"y", "scale", "zero_point"});

    family
        .add(
            "matmul_integer", {"a", "b", "a_zero_point?", "b_zero_point?"},
            "The product of quantized matrices, as int32.",
            [](const Call& call) { return integerProduct(call.input(0), call.input(2), call.input(1), call.input(3)); })
        .noGradient();
    family
        .add("qlinear_matmul",
             {"a", "a_scale", "a_zero_point", "b", "b_scale", "b_zero_point", "y_scale", "y_zero_point"},
             "The product of quantized matrices, quantized again.", quantizedProduct)
        .noGradient();

    const auto describeConvolution = [&] {
        withWindowAttributes(family).optional("kernel_shape", Dims{3, 3}).attribute("group", 1).noGradient();
    };
    family.add("conv_integer", {"x", "weight", "x_zero_point?", "weight_zero_point?"},
               "The convolution of quantized tensors, as int32.", [](const Call& call) {
                   return integerConvolution(call, call.input(0), call.input(2), call.input(1), call.input(3));
               });
    describeConvolution();
    family.add("qlinear_conv",
               {"x", "x_scale", "x_zero_point", "weight", "weight_scale", "weight_zero_point", "y_scale",
                "y_zero_point", "bias?"},
               "The convolution of quantized tensors, quantized again.", quantizedConvolution);
    describeConvolution();
}

} // namespace backstep::ops
