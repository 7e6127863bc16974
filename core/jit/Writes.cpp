#include "core/jit/Writes.h"

#include "core/tensor/Statistics.h"

#include <algorithm>

namespace backstep {
namespace {

/// Reading an index waits for a GPU, which takes longer than reading a smaller buffer whole.
constexpr std::int64_t leastCountWorthWaiting = 1 << 20;
/// These keep the notes cheap beside a scatter that writes all over its buffer.
constexpr std::int64_t leastElementsPerIndex = 16;
constexpr std::int64_t mostRuns = 4096;

void noteScatter(const Indexing& indexing, const Tensor& index, const Tensor& written, Device& device)
{
    Chunks& chunks = *chunksOf(written.buffer());
    const std::int64_t count = written.buffer()->count();
    const Tensor distinct = Repetition::of(index).once;
    if (leastElementsPerIndex * distinct.count() > count || (!index.isOnHost() && count < leastCountWorthWaiting)) {
        chunks.noteWrite(count, written.layout(), written.offset());
        return;
    }
    Dims places = device.download(distinct).toInts();
    for (std::int64_t& place : places)
        place = std::clamp<std::int64_t>(place < 0 ? place + indexing.axisSize : place, 0, indexing.axisSize - 1);
    std::ranges::sort(places);

    const std::int64_t stride = indexing.indexed.strides[indexing.axis];
    const std::int64_t widestGap = 1 + indexing.axisSize / mostRuns;
    Layout run{written.dtype(), indexing.sizes, indexing.indexed.strides};
    for (auto first = places.begin(); first != places.end();) {
        auto last =
            std::adjacent_find(first, places.end(), [&](auto place, auto next) { return next - place > widestGap; });
        if (last == places.end())
            --last;
        run.sizes[indexing.axis] = *last - *first + 1;
        chunks.noteWrite(count, run, written.offset() + *first * stride);
        first = last + 1;
    }
}

} // namespace

void noteWrites(const Kernel& kernel, const Tensor& first, const Tensor& written, Device& device)
{
    if (const auto* scatter = std::get_if<ScatterKernel>(&kernel))
        noteScatter(scatter->indexing, first, written, device);
    else
        chunksOf(written.buffer())->noteWrite(written.buffer()->count(), written.layout(), written.offset());
}

} // namespace backstep
