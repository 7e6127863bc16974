#include "core/formats/tensorflow/Checks.h"
#include "core/formats/tensorflow/Source.h"
#include "core/ops/BeyondOnnx.h"
#include "core/ops/Checks.h"

#include <limits>

namespace backstep::tensorflow {
namespace {

template <typename T>
Tensor endOfRange(bool isLowest)
{
    return Tensor::scalar(isLowest ? std::numeric_limits<T>::lowest() : std::numeric_limits<T>::max());
}

/// What a reduction starts from, which an unsorted one also gives for an empty segment.
Tensor startOfSegment(const std::string& reduction, DType dtype)
{
    if (reduction == "add" || reduction == "mul")
        return Tensor::full(dtype, {}, reduction == "mul" ? 1 : 0);
    const bool isLowest = reduction == "max";
    switch (dtype) {
    case DType::Float32: return endOfRange<float>(isLowest);
    case DType::Float64: return endOfRange<double>(isLowest);
    case DType::Int32: return endOfRange<std::int32_t>(isLowest);
    case DType::Int64: return endOfRange<std::int64_t>(isLowest);
    default: throw Unsupported(fmt::format("with {}", dtypeName(dtype)));
    }
}

/// The reduction, and the other traits of the operator, are words in its name: "SparseSegmentMeanWithNumSegments".
bool hasInName(const Source& tf, std::string_view word)
{
    return tf.op().find(word) != std::string_view::npos;
}

std::string segmentReductionOf(const Source& tf)
{
    if (hasInName(tf, "Prod"))
        return "mul";
    if (hasInName(tf, "Max"))
        return "max";
    return hasInName(tf, "Min") ? "min" : "add";
}

/// A negative segment is left out, by way of a spare one at the end.
Value* reduceIntoSegments(const Source& tf, Value* x, Value* segments, Value* count, const std::string& reduction)
{
    Value* element = tf("slice", {tf.shapeOf(x), tf.shapeOf(tf.shapeOf(segments)), tf.shapeOf(tf.shapeOf(x))});
    Value* start = tf("constant_of_shape", {tf.join({tf("add", {count, tf.index(1)}), element})},
                      {{"value", startOfSegment(reduction, tf.dtype())}});
    Value* places = tf.unsqueeze(tf("max", {segments, tf.index(-1)}), -1);
    return tf("slice", {tf("scatter_nd", {start, places, x}, {{"reduction", reduction}}), tf.indices({0}), count});
}

void requireSegmentsInOrder(const Source& tf, Value* segments)
{
    Value* earlier = tf("slice", {segments, tf.indices({0}), tf.indices({-1})});
    Value* later = tf("slice", {segments, tf.indices({1}), tf.shapeOf(segments)});
    tf.several(op::Raise, {tf("less", {later, earlier}), later, earlier},
               {{"message", "the segments must be in order, but {} follows {}"}}, 0);
}

Value* reduceSegments(const Source& tf)
{
    const bool isSorted = !hasInName(tf, "Unsorted");
    const bool isSparse = hasInName(tf, "Sparse");
    const int segmentsPosition = isSparse ? 2 : 1;
    Value* x = isSparse ? checked(tf.builder.select("rows", tf.input(0), 0, tf.input(1))) : tf.input(0);
    Value* segments = tf.cast(tf.input(segmentsPosition));
    if (isSorted)
        requireSegmentsInOrder(tf, segments);
    Value* count = segmentsPosition + 1 < countOf(tf.inputs) ? tf.vector(tf.input(segmentsPosition + 1))
                                                             : tf("add", {tf("reduce_max", {segments}), tf.index(1)});
    requireWithin(tf, segments, isSorted ? tf.index(0) : tf.none(),
                  tf("sub", {tf.reshape(count, tf.indices({})), tf.index(1)}), "the segment");

    const std::string reduction = segmentReductionOf(tf);
    Value* reduced = reduceIntoSegments(tf, x, segments, count, reduction);
    const auto sizes = [&] {
        return reduceIntoSegments(tf, tf.filled(tf.shapeOf(x), 1, tf.dtype()), segments, count, "add");
    };
    if (hasInName(tf, "Mean"))
        return tf("div", {reduced, tf("max", {sizes(), tf.number(1)})});
    if (hasInName(tf, "SqrtN"))
        return tf("div", {reduced, tf("sqrt", {tf("max", {sizes(), tf.number(1)})})});
    if (isSorted && (reduction == "max" || reduction == "min"))
        return tf("where", {tf("greater", {sizes(), tf.number(0)}), reduced, tf.number(0)});
    return reduced;
}

} // namespace

void addSegments(Table& table)
{
    table.add({"SegmentMax", "SegmentMean", "SegmentMin", "SegmentProd", "SegmentSum"}, reduceSegments);
    table.add({"UnsortedSegmentMax", "UnsortedSegmentMin", "UnsortedSegmentProd", "UnsortedSegmentSum"},
              reduceSegments);
    table.add({"SparseSegmentMean", "SparseSegmentMeanWithNumSegments", "SparseSegmentSqrtN",
               "SparseSegmentSqrtNWithNumSegments", "SparseSegmentSum", "SparseSegmentSumWithNumSegments"},
              reduceSegments);
}

} // namespace backstep::tensorflow
