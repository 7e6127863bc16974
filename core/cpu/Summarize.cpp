#include "core/cpu/Summarize.h"

#include "core/cpu/Loops.h"
#include "core/cpu/Workspace.h"
#include "core/tensor/Statistics.h"

#include <cmath>

namespace backstep::cpu {
namespace {

/// A sum of squares, as `scale^2 * squares`.
struct ScaledSquares {
    double scale = 0;
    double squares = 0;

    void add(ScaledSquares other)
    {
        if (other.squares == 0)
            return;
        if (other.scale > scale)
            std::swap(*this, other);
        const double ratio = other.scale / scale;
        squares += other.squares * ratio * ratio;
    }
};

/// The slow way, for a tile that has non-finite elements, or whose squares leave the range of a double.
template <typename T>
ScaledSquares addCarefully(std::span<const T> values, Summary& summary)
{
    ScaledSquares sum;
    for (const double value : values) {
        if (std::isnan(value)) {
            ++summary.nanCount;
        } else if (std::isinf(value)) {
            ++summary.infCount;
        } else {
            summary.min = std::min(summary.min, value);
            summary.max = std::max(summary.max, value);
            sum.scale = std::max(sum.scale, std::abs(value));
        }
    }
    if (sum.scale == 0)
        return sum;
    for (const double value : values) {
        if (std::isfinite(value))
            sum.squares += (value / sum.scale) * (value / sum.scale);
    }
    return sum;
}

template <typename T>
ScaledSquares addTile(std::span<const T> values, Summary& summary)
{
    const Moments moments = momentsOf(values.data(), std::ssize(values));
    const bool isZero = moments.squares == 0 && moments.min == 0 && moments.max == 0;
    const bool isInRange = moments.squares > 1e-200 && moments.squares < 1e200;
    if (!isZero && !isInRange)
        return addCarefully(values, summary);
    summary.min = std::min(summary.min, moments.min);
    summary.max = std::max(summary.max, moments.max);
    return {1, moments.squares};
}

template <typename T>
Summary summarizeElements(const Tensor& tensor)
{
    const Walk walk(tensor.dtype(), tensor.sizes(), tensor.strides());
    const auto* data = reinterpret_cast<const std::byte*>(tensor.data<T>());
    // Left uninitialised: clearing it would cost more than a small summary
    Register spare;
    Summary summary;
    ScaledSquares sum;
    forEachTile({0, tensor.count()}, [&](Tile tile) {
        const auto* values = reinterpret_cast<const T*>(walk.view(data, tile, spare.data()));
        sum.add(addTile<T>({values, static_cast<std::size_t>(tile.length)}, summary));
    });
    summary.norm = sum.scale * std::sqrt(sum.squares);
    return summary;
}

} // namespace

Summary summaryOf(const Tensor& tensor)
{
    if (tensor.count() == 0)
        return {};
    const Repetition repetition = Repetition::of(tensor);
    if (isComplex(tensor.dtype()))
        return repetition.whole(summaryOf(repetition.once.magnitudesIfComplex()));
    return repetition.whole(heldAs(tensor.dtype()) == DType::Float32 ? summarizeElements<float>(repetition.once)
                                                                     : summarizeElements<double>(repetition.once));
}

} // namespace backstep::cpu
