#include "core/tensor/Statistics.h"

#include <cmath>
#include <numeric>

namespace backstep {
namespace {

template <typename Visit>
void forEachAsDouble(const Tensor& given, Visit visit)
{
    const Tensor tensor =
        given.dtype() == DType::UInt64 ? given.converted(DType::Float64) : given.magnitudesIfComplex();
    visitDType(tensor.dtype(), [&]<typename T>(T) {
        const T* first = tensor.data<T>();
        forEachOffset(tensor.sizes(), tensor.strides(), 0,
                      [&](std::int64_t offset) { visit(static_cast<double>(first[offset])); });
    });
}

} // namespace

Repetition Repetition::of(const Tensor& tensor)
{
    Repetition result{tensor};
    for (int axis = 0; axis < tensor.rank(); ++axis) {
        if (tensor.strides()[axis] == 0 && tensor.sizes()[axis] > 1) {
            result.once = result.once.sliced(axis, 0, 1);
            result.times *= tensor.sizes()[axis];
        }
    }
    return result;
}

Summary Repetition::whole(Summary ofOnce) const
{
    ofOnce.norm *= std::sqrt(static_cast<double>(times));
    ofOnce.nanCount *= times;
    ofOnce.infCount *= times;
    return ofOnce;
}

Summary summarizeOnHost(const Tensor& tensor)
{
    Summary summary;
    if (tensor.count() == 0)
        return summary;
    if (const auto repetition = Repetition::of(tensor); repetition.times > 1)
        return repetition.whole(summarizeOnHost(repetition.once));
    forEachAsDouble(tensor, [&](double element) {
        if (!std::isfinite(element)) {
            ++(std::isnan(element) ? summary.nanCount : summary.infCount);
            return;
        }
        summary.min = std::min(summary.min, element);
        summary.max = std::max(summary.max, element);
    });
    const double largest = std::max(summary.max, -summary.min);
    if (largest <= 0)
        return summary;
    // Scaling by a power of two keeps the squares in range and rounds nothing.
    const double scale = std::scalbn(1.0, std::ilogb(largest));
    double squares = 0;
    forEachAsDouble(
        tensor, [&](double element) { squares += std::isfinite(element) ? (element / scale) * (element / scale) : 0; });
    summary.norm = scale * std::sqrt(squares);
    return summary;
}

Statistics Statistics::of(const Tensor& tensor, int binCount)
{
    Statistics result{summarizeOnHost(tensor)};
    result.finiteCount = tensor.count() - result.summary.nanCount - result.summary.infCount;
    if (result.finiteCount == 0)
        return result;
    const Repetition repetition = Repetition::of(tensor);

    // Working on elements of at most 1 keeps squares and differences in range.
    const double largest = std::max(-result.summary.min, result.summary.max);
    const double scale = largest > 0 ? largest : 1;
    const double lowest = result.summary.min / scale;
    const double width = result.summary.max / scale - lowest;
    const auto forEachScaled = [&](auto visit) {
        forEachAsDouble(repetition.once, [&](double element) {
            if (std::isfinite(element))
                visit(element / scale);
        });
    };

    forEachAsDouble(repetition.once, [&](double element) { result.zeroCount += element == 0 ? repetition.times : 0; });
    const int bins = width > 0 ? binCount : 1;
    result.histogram.resize(bins);
    double sum = 0;
    forEachScaled([&](double element) {
        sum += element;
        const int bin = width > 0 ? std::min(static_cast<int>((element - lowest) / width * bins), bins - 1) : 0;
        result.histogram[bin] += repetition.times;
    });
    const auto count = static_cast<double>(result.finiteCount) / static_cast<double>(repetition.times);
    const double mean = sum / count;
    double spread = 0;
    forEachScaled([&](double element) { spread += (element - mean) * (element - mean); });

    result.mean = mean * scale;
    result.deviation = std::sqrt(spread / count) * scale;
    return result;
}

double Statistics::binEdge(int bin) const
{
    return std::lerp(summary.min, summary.max, static_cast<double>(bin) / countOf(histogram));
}

Tensor shrinkMatrix(const Tensor& matrix, std::int64_t rows, std::int64_t columns)
{
    const std::int64_t height = matrix.sizes()[0];
    const std::int64_t width = matrix.sizes()[1];
    rows = std::min(rows, height);
    columns = std::min(columns, width);
    Tensor result = Tensor::full(DType::Float64, {rows, columns}, 0);
    if (matrix.count() == 0)
        return result;
    if (const auto repetition = Repetition::of(matrix); repetition.times > 1)
        return shrinkMatrix(repetition.once, rows, columns).broadcastTo({rows, columns}).contiguous();

    const std::span<double> cells = result.writable<double>();
    std::int64_t position = 0;
    forEachAsDouble(matrix, [&](double element) {
        double& cell = cells[position / width * rows / height * columns + position % width * columns / width];
        if (std::isnan(element) || std::abs(element) > std::abs(cell))
            cell = element;
        ++position;
    });
    return result;
}

} // namespace backstep
