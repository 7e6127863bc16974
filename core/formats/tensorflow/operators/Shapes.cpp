#include "core/base/Error.h"
#include "core/formats/tensorflow/Folder.h"
#include "core/formats/tensorflow/Source.h"

#include <limits>

namespace backstep::tensorflow {
namespace {

Value* asOutType(const Source& tf, Value* sizes)
{
    return tf.dtype("out_type", DType::Int32) == DType::Int64 ? sizes : tf.cast(sizes, DType::Int32);
}

Values shapesOfAll(const Source& tf)
{
    Values shapes;
    for (Value* input : tf.inputs)
        shapes.push_back(asOutType(tf, tf.shapeOf(input)));
    return shapes;
}

int partCountOf(const Source& tf, std::string_view attribute)
{
    constexpr std::int64_t mostParts = 1 << 16;
    const std::int64_t count = tf.integer(attribute);
    if (count < 0 || count > mostParts)
        fail("it cannot have {} outputs", count);
    return static_cast<int>(count);
}

Value* pack(const Source& tf)
{
    Values parts;
    for (Value* input : tf.inputs)
        parts.push_back(tf.unsqueeze(input, tf.integer("axis")));
    return parts.size() == 1 ? parts.front() : tf("concat", parts, {{"axis", tf.integer("axis")}});
}

Values unpack(const Source& tf)
{
    Values parts;
    for (int index = 0; index < partCountOf(tf, "num"); ++index)
        parts.push_back(tf.builder.select("part", tf.input(0), tf.integer("axis"), tf.index(index)));
    return parts;
}

Value* concatenate(const Source& tf)
{
    const int count = countOf(tf.inputs);
    const bool hasAxisLast = tf.op() == "ConcatV2";
    return tf("concat", hasAxisLast ? tf.inputsBetween(0, count - 1) : tf.inputsBetween(1, count),
              {{"axis", tf.knownInteger(hasAxisLast ? count - 1 : 0, "an axis")}});
}

Values splitEvenly(const Source& tf)
{
    const int count = partCountOf(tf, "num_split");
    return tf.several("split", {tf.input(1)}, {{"axis", tf.knownInteger(0, "an axis")}, {"num_outputs", whole(count)}},
                      count);
}

/// One length may be -1, for the rest.
Values splitUnevenly(const Source& tf)
{
    const std::int64_t axis = tf.knownInteger(2, "an axis");
    Value* lengths = tf.vector(tf.input(1));
    if (!lengths->literal() || std::ranges::count(lengths->literal()->toInts(), -1) > 0) {
        Value* rest = tf("sub", {tf.builder.sizeOf("size", tf.input(0), axis), tf.total(tf("relu", {lengths}), {})});
        lengths = tf("where", {tf("less", {lengths, tf.index(0)}), rest, lengths});
    }
    return tf.several("split", {tf.input(0), lengths}, {{"axis", axis}}, partCountOf(tf, "num_split"));
}

Value* squeeze(const Source& tf)
{
    const Dims& axes = tf.attribute("squeeze_dims").integers;
    return tf("squeeze", {tf.input(0), axes.empty() ? tf.none() : tf.indices(axes)});
}

/// From a row for each axis to all that goes before, then all that goes after.
Value* padWidths(const Source& tf)
{
    return tf.vector(tf.transpose(tf.input(1), {1, 0}));
}

/// Repeats the edge too, so it is each end flipped.
Value* padSymmetrically(const Source& tf)
{
    constexpr std::int64_t farthest = std::numeric_limits<std::int64_t>::max();
    const Dims widths = tf.knownIntegers(1, "a padding");
    Value* x = tf.input(0);
    for (std::int64_t axis = 0; axis < countOf(widths) / 2; ++axis) {
        const auto mirrored = [&](std::int64_t start, std::int64_t end) {
            return tf.builder.flip("mirrored",
                                   tf("slice", {x, tf.indices({start}), tf.indices({end}), tf.indices({axis})}), axis);
        };
        Values parts{x};
        if (const std::int64_t before = widths[2 * axis]; before > 0)
            parts.insert(parts.begin(), mirrored(0, before));
        if (const std::int64_t after = widths[2 * axis + 1]; after > 0)
            parts.push_back(mirrored(-after, farthest));
        x = parts.size() == 1 ? x : tf("concat", parts, {{"axis", axis}});
    }
    return x;
}

Value* padWithMirror(const Source& tf)
{
    return tf.text("mode") == "SYMMETRIC" ? padSymmetrically(tf)
                                          : tf("pad", {tf.input(0), padWidths(tf)}, {{"mode", "reflect"}});
}

Value* reverseAxes(const Source& tf)
{
    Value* x = tf.input(0);
    for (const std::int64_t axis : tf.knownIntegers(1, "an axis"))
        x = tf.builder.flip("reversed", x, axis);
    return x;
}

Value* roll(const Source& tf)
{
    Value* x = tf.input(0);
    Value* shifts = tf.vector(tf.input(1));
    const Dims axes = tf.knownIntegers(2, "an axis");
    for (int index = 0; index < countOf(axes); ++index) {
        Value* size = tf.builder.sizeOf("size", x, axes[index]);
        Value* moved = tf("sub", {tf.iota(size), tf.builder.select("shift", shifts, 0, tf.index(index))});
        x = tf.builder.select("rolled", x, axes[index], tf("mod", {moved, size}));
    }
    return x;
}

Value* broadcastShapes(const Source& tf)
{
    Value* both = tf("expand", {tf.filled(tf.input(0), 0, DType::Bool), tf.input(1)});
    return tf.cast(tf.shapeOf(both), tf.dtype("T", DType::Int32));
}

} // namespace

void addShapes(Table& table)
{
    table.add({"Shape", "ShapeN"}, shapesOfAll);
    table.add({"Size"}, [](const Source& tf) { return asOutType(tf, tf("size", tf.inputs)); });
    table.add({"Rank"}, [](const Source& tf) { return asOutType(tf, tf("size", {tf.shapeOf(tf.input(0))})); });
    table.add({"BroadcastArgs"}, broadcastShapes);
    table.add({"Reshape"}, [](const Source& tf) { return tf.reshape(tf.input(0), tf.input(1)); });
    table.rename({"ExpandDims"}, "unsqueeze");
    table.add({"Squeeze"}, squeeze);
    table.add({"Transpose"},
              [](const Source& tf) { return tf.transpose(tf.input(0), tf.knownIntegers(1, "an order")); });
    table.rename({"BroadcastTo"}, "expand");
    table.rename({"Tile"}, "tile");
    table.rename({"Range"}, "range");
    table.add({"Fill"}, [](const Source& tf) { return tf("expand", {tf.input(1), tf.input(0)}); });
    table.add({"ZerosLike", "OnesLike"}, [](const Source& tf) {
        return tf.filled(tf.shapeOf(tf.input(0)), tf.op() == "OnesLike" ? 1 : 0, tf.dtype());
    });

    table.add({"Pack"}, pack);
    table.add({"Unpack"}, unpack);
    table.add({"Concat", "ConcatV2"}, concatenate);
    table.add({"Split"}, splitEvenly);
    table.add({"SplitV"}, splitUnevenly);
    table.add({"Pad"}, [](const Source& tf) { return tf("pad", {tf.input(0), padWidths(tf)}); });
    table.add({"PadV2"}, [](const Source& tf) { return tf("pad", {tf.input(0), padWidths(tf), tf.input(2)}); });
    table.add({"MirrorPad"}, padWithMirror);
    table.add({"ReverseV2"}, reverseAxes);
    table.add({"Roll"}, roll);
}

} // namespace backstep::tensorflow
