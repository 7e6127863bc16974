#include "core/formats/tensorflow/Checks.h"
#include "core/formats/tensorflow/Folder.h"
#include "core/formats/tensorflow/Source.h"
#include "core/ops/BeyondOnnx.h"
#include "core/ops/Checks.h"

namespace backstep::tensorflow {
namespace {

/// With x as [batch, before, axis, after], this is one gather whatever the ranks are.
Value* gatherInBatches(const Source& tf, std::int64_t axis, std::int64_t batchRank)
{
    Value* x = tf.input(0);
    const auto product = [&](Value* sizes) { return tf("reduce_prod", {sizes}); };
    Value* trailing = axis == -1 ? tf.indices({}) : tf.shapeOf(x, axis + 1);
    Value* picks = tf.shapeOf(tf.input(1), batchRank);
    Value* batch = product(tf.shapeOf(x, 0, batchRank));
    Value* before = product(tf.shapeOf(x, batchRank, axis));
    Value* after = product(trailing);
    Value* one = tf.indices({1});
    Value* grouped = tf.reshape(x, tf.join({batch, before, tf.vector(tf.builder.sizeOf("size", x, axis)), after}));
    Value* places = tf("expand", {tf.reshape(tf.input(1), tf.join({batch, one, product(picks), one})),
                                  tf.join({one, before, one, after})});
    return tf.reshape(checked(tf("gather_elements", {grouped, places}, {{"axis", whole(2)}})),
                      tf.join({tf.shapeOf(x, 0, axis), picks, trailing}));
}

Value* gatherAlongAxis(const Source& tf)
{
    const std::int64_t batchRank = tf.integer("batch_dims");
    const std::int64_t axis = tf.op() == "GatherV2" ? tf.knownInteger(2, "an axis") : batchRank;
    if (batchRank < 0)
        throw Unsupported("with a negative batch_dims");
    if (batchRank == 0)
        return checked(tf.builder.select("gathered", tf.input(0), axis, tf.input(1)));
    if (axis == batchRank)
        return checked(tf("gather_nd", {tf.input(0), tf.unsqueeze(tf.input(1), -1)}, {{"batch_dims", batchRank}}));
    return gatherInBatches(tf, axis, batchRank);
}

Value* addAt(const Source& tf, Value* x, Value* places, Value* values)
{
    return tf("scatter_nd", {x, places, values}, {{"reduction", "add"}});
}

/// Unlike ours, a negative index sets nothing.
Value* encodeOneHot(const Source& tf)
{
    Value* given = tf.cast(tf.input(0));
    Value* depth = tf.cast(tf.input(1));
    Value* places = tf("where", {tf("less", {given, tf.index(0)}), depth, given});
    Value* values = tf.join({tf.unsqueeze(tf.input(3), 0), tf.unsqueeze(tf.input(2), 0)});
    return tf("one_hot", {places, depth, values}, {{"axis", tf.integer("axis", -1)}});
}

Value* reverseSequences(const Source& tf)
{
    const std::int64_t batchAxis = tf.integer("batch_dim");
    const std::int64_t timeAxis = tf.integer("seq_dim") == 0 ? batchAxis : tf.integer("seq_dim");
    Value* x = tf.swapAxes(tf.swapAxes(tf.input(0), 0, batchAxis), 1, timeAxis);
    requireWithin(tf, tf.input(1), tf.index(0), tf.none(), "the length");
    Value* times = tf.iota(tf.builder.sizeOf("length", x, 1));
    Value* mirrored = tf("sub", {tf("sub", {tf.unsqueeze(tf.cast(tf.input(1)), 1), tf.index(1)}), times});
    Value* places = tf("where", {tf("less", {mirrored, tf.index(0)}), times, mirrored});
    Value* reversed = tf("gather_nd", {x, tf.unsqueeze(places, -1)}, {{"batch_dims", whole(1)}});
    return tf.swapAxes(tf.swapAxes(reversed, 1, timeAxis), 0, batchAxis);
}

/// A negative width keeps all of that triangle.
Value* keepBand(const Source& tf)
{
    const auto width = [&](int position) {
        Value* given = tf.cast(tf.input(position));
        return tf("where", {tf("less", {given, tf.index(0)}), tf.index(std::int64_t{1} << 40), given});
    };
    Value* upper = tf.folder.is(tf.input(1), -1) ? tf.input(0) : tf("trilu", {tf.input(0), tf("neg", {width(1)})});
    return tf.folder.is(tf.input(2), -1) ? upper : tf("trilu", {upper, width(2)}, {{"upper", whole(0)}});
}

/// The newer forms take the diagonal at `position`, and two of them the matrix's sizes after it.
void requireMainDiagonal(const Source& tf, int position, bool hasSizes = false)
{
    if (position < countOf(tf.inputs) && !tf.folder.is(tf.input(position), 0))
        throw Unsupported("with other diagonals than the main one");
    if (hasSizes && position < countOf(tf.inputs) &&
        !(tf.folder.is(tf.input(position + 1), -1) && tf.folder.is(tf.input(position + 2), -1)))
        throw Unsupported("with given sizes");
}

Value* diagonalMask(const Source& tf, Value* sizes)
{
    return tf("eye_like", {tf.filled(sizes, 0, DType::Int32)}, {{"dtype", "bool"}});
}

Value* makeDiagonal(const Source& tf)
{
    requireMainDiagonal(tf, 1, true);
    Value* size = tf.shapeOf(tf.input(0), -1);
    Value* elsewhere = tf.inputs.size() > 1 ? tf.input(4) : tf.number(0);
    return tf("where", {diagonalMask(tf, tf.join({size, size})), tf.unsqueeze(tf.input(0), -1), elsewhere});
}

Value* takeDiagonal(const Source& tf)
{
    requireMainDiagonal(tf, 1);
    Value* sizes = tf.shapeOf(tf.input(0), -2);
    Value* sums = tf.total(tf("where", {diagonalMask(tf, sizes), tf.input(0), tf.number(0)}), {-1});
    return tf("slice", {sums, tf.indices({0}), tf("reduce_min", {sizes}), tf.indices({-1})});
}

Value* setDiagonal(const Source& tf)
{
    requireMainDiagonal(tf, 2);
    Value* missing = tf("sub", {tf.shapeOf(tf.input(0), -2, -1), tf.shapeOf(tf.input(1), -1)});
    Value* column = tf("pad", {tf.input(1), tf.join({tf.indices({0}), missing}), tf.none(), tf.indices({-1})});
    return tf("where", {diagonalMask(tf, tf.shapeOf(tf.input(0), -2)), tf.unsqueeze(column, -1), tf.input(0)});
}

} // namespace

void addIndexing(Table& table)
{
    table.add({"Gather", "GatherV2", "ResourceGather"}, gatherAlongAxis);
    table.rename({"GatherNd", "ResourceGatherNd"}, "gather_nd", {{checkedAttribute, whole(1)}});
    table.rename({"TensorScatterUpdate"}, "scatter_nd", {{checkedAttribute, whole(1)}});
    table.rename({"TensorScatterAdd"}, "scatter_nd", {{"reduction", "add"}, {checkedAttribute, whole(1)}});
    table.add({"TensorScatterSub"},
              [](const Source& tf) { return checked(addAt(tf, tf.input(0), tf.input(1), tf("neg", {tf.input(2)}))); });
    table.add({"ScatterNd"}, [](const Source& tf) {
        return checked(addAt(tf, tf.filled(tf.input(2), 0, tf.dtype()), tf.input(0), tf.input(1)));
    });
    table.add({"OneHot"}, encodeOneHot);
    table.add({"Where"}, [](const Source& tf) { return tf.transpose(tf("non_zero", tf.inputs), {1, 0}); });
    table.add({"ReverseSequence"}, reverseSequences);
    table.add({"MatrixBandPart"}, keepBand);
    table.add({"MatrixDiag", "MatrixDiagV2", "MatrixDiagV3"}, makeDiagonal);
    table.add({"MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3"}, takeDiagonal);
    table.add({"MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3"}, setDiagonal);
}

} // namespace backstep::tensorflow
