#include "core/ops/Fourier.h"

#include "core/base/Error.h"
#include "core/ops/Composites.h"
#include "core/primitives/Complex.h"
#include "core/primitives/Routine.h"

#include <cmath>
#include <numbers>

namespace backstep::ops {
namespace {

/// Up to this length a transform is a product with a matrix, which every device can do, inside a loop plan too.
constexpr std::int64_t LongestDirectTransform = 64;

/// A transform of one row, as a linear map between real tensors. Complex numbers are pairs along a last axis.
struct RowTransform {
    std::int64_t length = 1;
    bool isInverse = false;
    /// Whether the signal is real, so that only half of its spectrum is kept.
    bool isReal = false;

    Dims signalSizes() const { return isReal ? Dims{length} : Dims{length, 2}; }
    Dims spectrumSizes() const { return {isReal ? length / 2 + 1 : length, 2}; }
    Dims operandSizes() const { return isInverse ? spectrumSizes() : signalSizes(); }
    Dims resultSizes() const { return isInverse ? signalSizes() : spectrumSizes(); }
    RowTransform opposite() const { return {length, !isInverse, isReal}; }
};

/// For each frequency that is kept, how many of the whole spectrum it stands for.
Expr multiplicities(const RowTransform& transform, Expr like)
{
    if (!transform.isReal)
        return scalarLike(like, 1);
    const Expr frequencies = iota(like.trace(), {transform.length / 2 + 1, 1});
    return 1 + cast((frequencies > 0) & (2 * frequencies < static_cast<double>(transform.length)), like.dtype());
}

/// Of the forward transform, with a row for each number of the signal. It is exact at quarter turns.
Tensor forwardMatrix(const RowTransform& transform, DType dtype)
{
    const std::int64_t length = transform.length;
    const std::int64_t rows = elementCount(transform.signalSizes());
    const std::int64_t frequencies = transform.spectrumSizes().front();
    std::vector<double> elements;
    for (std::int64_t row = 0; row < rows; ++row) {
        const std::int64_t time = transform.isReal ? row : row / 2;
        const bool isImaginary = !transform.isReal && row % 2 == 1;
        for (std::int64_t frequency = 0; frequency < frequencies; ++frequency) {
            const std::int64_t turn = time * frequency % length;
            const double angle = -2 * std::numbers::pi * static_cast<double>(turn) / static_cast<double>(length);
            const bool isQuarter = 4 * turn % length == 0;
            const double cosine = isQuarter ? std::round(std::cos(angle)) : std::cos(angle);
            const double sine = isQuarter ? std::round(std::sin(angle)) : std::sin(angle);
            elements.insert(elements.end(), {isImaginary ? -sine : cosine, isImaginary ? cosine : sine});
        }
    }
    return Tensor::fromDoubles(dtype, {rows, 2 * frequencies}, elements);
}

Expr transformedByMatrix(const RowTransform& transform, Expr x)
{
    const Dims batch = DimsRef(x.sizes()).slice(0, x.sizes().size() - transform.operandSizes().size()).vec();
    const Expr matrix = constant(x.trace(), forwardMatrix(transform, x.dtype()));
    const Expr weighted = transform.isInverse && transform.isReal ? x * multiplicities(transform, x) : x;
    const Expr rows = reshape(weighted, {elementCount(batch), elementCount(transform.operandSizes())});
    return reshape(matmul(rows, transform.isInverse ? swapAxes(matrix, 0, 1) : matrix),
                   joined(batch, transform.resultSizes()));
}

/// Its adjoint is the opposite transform, but for the frequencies that stand for two.
Expr transformedByLibrary(const RowTransform& transform, Expr x)
{
    const Routine routine{.kind = Routine::Kind::Fourier,
                          .operands = {transform.operandSizes()},
                          .results = {transform.resultSizes()},
                          .options = {transform.length, transform.isInverse, transform.isReal}};
    return withGradientOf(x, prim::callRoutine(routine, {x}, x.dtype()).front(), [transform](Expr gradient, Expr) {
        if (!transform.isReal)
            return transformedByLibrary(transform.opposite(), gradient);
        const Expr counts = multiplicities(transform, gradient);
        return transform.isInverse ? transformedByLibrary(transform.opposite(), gradient) * counts
                                   : transformedByLibrary(transform.opposite(), gradient / counts);
    });
}

Expr transformedRows(const RowTransform& transform, Expr x, double scale)
{
    const Expr y =
        (transform.length <= LongestDirectTransform ? transformedByMatrix : transformedByLibrary)(transform, x);
    return scale == 1 ? y : y * scale;
}

} // namespace

Expr fourierTransform(Expr z, FourierDirection direction, double scale)
{
    return fromPairs(transformedRows({z.size(-1), direction == FourierDirection::Inverse}, asPairs(z), scale));
}

Expr halfSpectrumOf(Expr x, double scale)
{
    return fromPairs(transformedRows({.length = x.size(-1), .isReal = true}, x, scale));
}

Expr signalOfHalfSpectrum(Expr half, std::int64_t length, double scale)
{
    return transformedRows({.length = length, .isInverse = true, .isReal = true}, asPairs(half), scale);
}

Expr withSamples(Expr x, int axis, std::int64_t length)
{
    return slice(padWith(x, axis, 0, length - x.size(axis), scalarLike(x, 0)), axis, 0, length);
}

std::int64_t lengthWithin(std::int64_t length, std::int64_t least, std::string_view what)
{
    constexpr std::int64_t longest = std::int64_t{1} << 26;
    if (length < least || length > longest)
        fail("'{}' must be between {} and {}, but is {}", what, least, longest, length);
    return length;
}

} // namespace backstep::ops
