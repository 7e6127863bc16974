#include "core/base/Error.h"
#include "core/formats/tensorflow/Source.h"

// Operators that move the pixels of [batch, spatial..., channels].
namespace backstep::tensorflow {
namespace {

Value* resizeImage(const Source& tf)
{
    const bool isNearest = tf.op() == "ResizeNearestNeighbor";
    const bool alignsCorners = tf.flag("align_corners");
    const bool isCentred = tf.flag("half_pixel_centers");
    Attributes attributes{{"mode", isNearest ? "nearest" : "linear"},
                          {"coordinate_transformation_mode", alignsCorners ? "align_corners"
                                                             : isCentred   ? "half_pixel"
                                                                           : "asymmetric"},
                          {"nearest_mode", alignsCorners || isCentred ? "round_prefer_ceil" : "floor"}};
    Value* x = isNearest || tf.dtype() == DType::Float32 ? tf.input(0) : tf.cast(tf.input(0), DType::Float32);
    x = tf.transpose(x, {0, 3, 1, 2});
    Value* sizes = tf.join({tf.shapeOf(x, 0, 2), tf.cast(tf.input(1))});
    return tf.transpose(tf("resize", {x, tf.none(), tf.none(), sizes}, attributes), {0, 2, 3, 1});
}

Value* exchangeDepthAndSpace(const Source& tf)
{
    const std::int64_t block = tf.integer("block_size");
    if (tf.text("data_format", "NHWC") != "NHWC")
        throw Unsupported("with the format " + tf.text("data_format"));
    Value* x = tf.input(0);
    Value* leading = tf.shapeOf(x, 0, 3);
    Value* factors = tf.indices({1, block, block});
    Value* rest = tf.indices({-1});
    const bool toSpace = tf.op() == "DepthToSpace";
    Value* result = tf(toSpace ? "mul" : "div", {leading, factors});
    const auto size = [&](std::int64_t axis) { return tf.builder.select("size", result, 0, tf.indices({axis})); };
    Value* parts = toSpace ? tf.join({leading, tf.indices({block, block, -1})})
                           : tf.join({size(0), size(1), tf.indices({block}), size(2), tf.indices({block, -1})});
    return tf.reshape(tf.transpose(tf.reshape(x, parts), {0, 1, 3, 2, 4, 5}), tf.join({result, rest}));
}

/// SpaceToBatchND and its inverse, which surround a convolution to dilate it.
class Blocks {
public:
    explicit Blocks(const Source& tf)
        : m_tf(tf), m_sizes(tf.knownIntegers(1, "a block shape")), m_rank(countOf(m_sizes))
    {
        constexpr std::int64_t largest = 1 << 16;
        if (m_rank < 1 || m_rank > 3 ||
            std::ranges::any_of(m_sizes, [](std::int64_t size) { return size < 1 || size > largest; }))
            throw Unsupported("with the block shape " + formatDims(m_sizes));
    }

    Value* toBatch() const
    {
        Value* x = padded(m_tf.input(0), margins());
        Value* outer = m_tf("div", {m_tf.shapeOf(x, 1, 1 + m_rank), m_tf.indices(m_sizes)});
        // From [batch, outer 0, block 0, outer 1, block 1..., rest] to [blocks..., batch, outers..., rest].
        Values parts{m_tf.shapeOf(x, 0, 1)};
        Dims order(2 * m_rank + 2, 0);
        for (int axis = 0; axis < m_rank; ++axis) {
            parts.insert(parts.end(),
                         {m_tf.builder.select("outer", outer, 0, m_tf.indices({axis})), m_tf.indices({m_sizes[axis]})});
            order[axis] = 2 * axis + 2;
            order[m_rank + 1 + axis] = 2 * axis + 1;
        }
        order.back() = 2 * m_rank + 1;
        return rearranged(x, parts, order, outer);
    }

    Value* toSpace() const
    {
        Value* x = m_tf.input(0);
        Value* outer = m_tf.shapeOf(x, 1, 1 + m_rank);
        Value* batch = m_tf("div", {m_tf.shapeOf(x, 0, 1), m_tf.index(elementCount(m_sizes))});
        Dims order{m_rank};
        for (int axis = 0; axis < m_rank; ++axis)
            order.insert(order.end(), {m_rank + 1 + axis, axis});
        order.push_back(2 * m_rank + 1);
        Value* spatial = m_tf("mul", {outer, m_tf.indices(m_sizes)});
        return padded(rearranged(x, {m_tf.indices(m_sizes), batch, outer}, order, spatial), m_tf("neg", {margins()}));
    }

private:
    Value* margins() const { return m_tf.vector(m_tf.transpose(m_tf.input(2), {1, 0})); }

    Value* padded(Value* x, Value* widths) const
    {
        return m_tf("pad", {x, widths, m_tf.none(), m_tf.indices(DimsRef({1, 2, 3}).slice(0, m_rank).vec())});
    }

    Value* rearranged(Value* x, Values parts, const Dims& order, Value* spatial) const
    {
        parts.push_back(m_tf.indices({-1}));
        Value* moved = m_tf.transpose(m_tf.reshape(x, m_tf.join(parts)), order);
        return m_tf.reshape(moved, m_tf.join({parts.back(), spatial, m_tf.shapeOf(x, 1 + m_rank)}));
    }

    const Source& m_tf;
    Dims m_sizes;
    int m_rank;
};

} // namespace

void addImages(Table& table)
{
    table.add({"ResizeBilinear", "ResizeNearestNeighbor"}, resizeImage);
    table.add({"DepthToSpace", "SpaceToDepth"}, exchangeDepthAndSpace);
    table.add({"SpaceToBatchND"}, [](const Source& tf) { return Blocks(tf).toBatch(); });
    table.add({"BatchToSpaceND"}, [](const Source& tf) { return Blocks(tf).toSpace(); });
}

} // namespace backstep::tensorflow
