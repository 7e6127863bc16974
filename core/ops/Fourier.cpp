#include "core/ops/Fourier.h"

#include "core/ops/Composites.h"

#include <bit>
#include <cmath>
#include <numbers>

namespace backstep::ops {
namespace {

/// Up to this length, a transform is a product with a matrix.
constexpr std::int64_t LongestDirectTransform = 64;

template <typename Function>
ComplexExpr eachPart(const ComplexExpr& x, Function function)
{
    return {function(x.real), function(x.imaginary)};
}

ComplexExpr complexProduct(const ComplexExpr& a, const ComplexExpr& b, Expr (*times)(Expr, Expr) = prim::operator*)
{
    return {times(a.real, b.real) - times(a.imaginary, b.imaginary),
            times(a.real, b.imaginary) + times(a.imaginary, b.real)};
}

/// exp(-2 pi i step(row, column) / period), which is exact at quarter turns.
ComplexExpr rootsOfUnity(Expr like, std::int64_t rows, std::int64_t columns, std::int64_t period,
                         const std::function<std::int64_t(std::int64_t, std::int64_t)>& step)
{
    std::vector<double> cosines;
    std::vector<double> sines;
    for (std::int64_t place = 0; place < rows * columns; ++place) {
        const std::int64_t turn = step(place / columns, place % columns) % period;
        const double angle = -2 * std::numbers::pi * static_cast<double>(turn) / static_cast<double>(period);
        const bool isQuarter = 4 * turn % period == 0;
        cosines.push_back(isQuarter ? std::round(std::cos(angle)) : std::cos(angle));
        sines.push_back(isQuarter ? std::round(std::sin(angle)) : std::sin(angle));
    }
    return {constant(like.trace(), Tensor::fromDoubles(like.dtype(), {rows, columns}, cosines)),
            constant(like.trace(), Tensor::fromDoubles(like.dtype(), {rows, columns}, sines))};
}

/// Cooley and Tukey's: each row becomes a matrix with `height` rows, whose columns and then rows are transformed.
ComplexExpr transformInTwoSteps(const ComplexExpr& x, std::int64_t height)
{
    const std::int64_t count = x.real.size(0);
    const std::int64_t length = x.real.size(1);
    const std::int64_t width = length / height;
    const auto transposed = [](Expr part) { return swapAxes(part, 1, 2); };
    const ComplexExpr columns =
        fourierTransform(eachPart(x, [&](Expr part) { return transposed(reshape(part, {count, height, width})); }));
    const ComplexExpr turned = complexProduct(columns, rootsOfUnity(x.real, width, height, length, std::multiplies()));
    return eachPart(fourierTransform(eachPart(turned, transposed)), transposed);
}

/// Bluestein's, for a length without small factors: a convolution with a chirp, by transforms of a power of 2.
ComplexExpr transformByConvolution(const ComplexExpr& x)
{
    const std::int64_t length = x.real.size(1);
    const auto padded = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(2 * length)));
    const ComplexExpr chirp =
        rootsOfUnity(x.real, 1, length, 2 * length, [](std::int64_t, std::int64_t k) { return k * k; });
    const ComplexExpr filter = rootsOfUnity(x.real, 1, padded, 2 * length, [=](std::int64_t, std::int64_t k) {
        const std::int64_t distance = std::min(k, padded - k);
        return 2 * length - distance * distance % (2 * length);
    });
    const ComplexExpr signal = eachPart(
        complexProduct(x, chirp), [&](Expr part) { return padWith(part, 1, 0, padded - length, scalarLike(part, 0)); });
    const ComplexExpr convolved =
        inverseFourierTransform(complexProduct(fourierTransform(signal), fourierTransform(filter)));
    return complexProduct(eachPart(convolved, [&](Expr part) { return slice(part, 1, 0, length); }), chirp);
}

ComplexExpr transformRows(const ComplexExpr& x)
{
    const std::int64_t length = x.real.size(1);
    if (length <= LongestDirectTransform)
        return complexProduct(x, rootsOfUnity(x.real, length, length, length, std::multiplies()), prim::matmul);
    for (std::int64_t factor = LongestDirectTransform / 2; factor > 1; --factor) {
        if (length % factor == 0)
            return transformInTwoSteps(x, factor);
    }
    return transformByConvolution(x);
}

} // namespace

ComplexExpr fourierTransform(const ComplexExpr& x)
{
    const std::int64_t length = x.real.size(-1);
    const ComplexExpr rows = eachPart(x, [&](Expr part) { return reshape(part, {part.count() / length, length}); });
    return eachPart(transformRows(rows), [&](Expr part) { return reshape(part, x.real.sizes()); });
}

ComplexExpr inverseFourierTransform(const ComplexExpr& x)
{
    // Exchanging the parts before and after reverses the direction.
    const ComplexExpr swapped = fourierTransform({x.imaginary, x.real});
    const auto length = static_cast<double>(x.real.size(-1));
    return {swapped.imaginary / length, swapped.real / length};
}

} // namespace backstep::ops
