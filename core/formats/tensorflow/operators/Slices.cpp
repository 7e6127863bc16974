#include "core/base/Error.h"
#include "core/formats/tensorflow/Checks.h"
#include "core/formats/tensorflow/Folder.h"
#include "core/formats/tensorflow/Source.h"

#include <limits>

namespace backstep::tensorflow {
namespace {

constexpr std::int64_t pastTheEnd = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t beforeTheStart = std::numeric_limits<std::int64_t>::min();

/// The scalars that a Pack has joined, or nothing if `vector` is no Pack's.
Values packedIn(const Value* vector)
{
    const Node* node = vector->node();
    if (node->provenance().sourceOp != "Pack" || vector->literal())
        return {};
    Values scalars;
    for (const Value* part : node->op() == "concat" ? node->inputs() : node->outputs())
        scalars.push_back(part->node()->input(0));
    return scalars;
}

/// x[a:b:c, i, None, ...], with an entry in each of the inputs 1 to 3, and a bit in each mask, for each subscript.
class Subscripts {
public:
    explicit Subscripts(const Source& tf) : m_tf(tf), m_count(countEntries()) {}

    /// The rank of `x` is not known, so what follows an ellipsis counts axes from the end.
    Value* applyTo(Value* x) const
    {
        int entry = 0;
        for (std::int64_t axis = 0; entry < m_count && !has("ellipsis_mask", entry); ++entry) {
            x = apply(x, entry, axis);
            axis += dropsAxis(entry) ? 0 : 1;
        }
        std::int64_t axis = -1;
        for (int later = m_count - 1; later > entry; --later) {
            x = apply(x, later, axis);
            axis -= dropsAxis(later) ? 0 : 1;
        }
        return x;
    }

private:
    int countEntries() const
    {
        constexpr int mostEntries = 32;
        for (const Value* vector : m_tf.inputsBetween(1, 4)) {
            const Tensor known = m_tf.folder.valueOf(vector);
            if (known.defined() || !packedIn(vector).empty())
                return static_cast<int>(
                    std::min<std::int64_t>(known.defined() ? known.count() : countOf(packedIn(vector)), mostEntries));
        }
        throw Unsupported("with an unknown number of subscripts");
    }

    bool has(std::string_view mask, int entry) const { return ((m_tf.integer(mask) >> entry) & 1) != 0; }
    bool dropsAxis(int entry) const { return has("shrink_axis_mask", entry) && !has("new_axis_mask", entry); }

    /// As a scalar. A counter stays itself, so that the debugger sees `x[t]`.
    Value* entryOf(int position, int entry) const
    {
        Value* vector = m_tf.input(position);
        if (const Tensor known = m_tf.folder.valueOf(vector); known.defined() && entry < known.count())
            return m_tf.index(known.toInts()[entry]);
        const Values packed = packedIn(vector);
        return entry < countOf(packed) ? packed[entry] : m_tf.builder.select("entry", vector, 0, m_tf.index(entry));
    }

    /// Where a range that leaves an end open begins or ends.
    Value* openEnd(Value* step, std::int64_t forwards, std::int64_t backwards) const
    {
        if (const Tensor* known = step->literal(); known && known->count() == 1)
            return m_tf.indices({known->item() > 0 ? forwards : backwards});
        return m_tf("where", {m_tf("greater", {step, m_tf.index(0)}), m_tf.index(forwards), m_tf.index(backwards)});
    }

    Value* apply(Value* x, int entry, std::int64_t axis) const
    {
        if (has("new_axis_mask", entry))
            return m_tf.unsqueeze(x, axis);
        if (dropsAxis(entry))
            return m_tf.builder.select("element", x, axis, entryOf(1, entry));
        Value* step = m_tf.vector(entryOf(3, entry));
        const bool isDense = m_tf.folder.is(step, 1);
        if (isDense && has("begin_mask", entry) && has("end_mask", entry))
            return x;
        Value* start = has("begin_mask", entry) ? openEnd(step, 0, -1) : entryOf(1, entry);
        Value* end = has("end_mask", entry) ? openEnd(step, pastTheEnd, beforeTheStart) : entryOf(2, entry);
        return m_tf("slice", {x, start, end, m_tf.indices({axis}), isDense ? m_tf.none() : step});
    }

    const Source& m_tf;
    int m_count;
};

/// `flat`, as a tensor of `sizes` whose subscripted part is replaced by input 4.
Value* assignToSubscripts(const Source& tf, Value* flat, Value* sizes)
{
    Value* places = Subscripts(tf).applyTo(tf.reshape(tf.iota(tf("size", {flat})), sizes));
    Value* values = tf("expand", {tf.input(4), tf.shapeOf(places)});
    Value* all = tf.indices({-1});
    return tf.reshape(tf("scatter_elements", {flat, tf("reshape", {places, all}), tf("reshape", {values, all})}),
                      sizes);
}

/// A size of -1 takes the rest.
Value* sliceBySizes(const Source& tf)
{
    Value* starts = tf.vector(tf.input(1));
    Value* sizes = tf.vector(tf.input(2));
    Value* shape = tf.shapeOf(tf.input(0));
    requireWithin(tf, starts, tf.index(0), shape, "the start of the slice");
    requireWithin(tf, sizes, tf.index(-1), tf("sub", {shape, starts}), "the size of the slice");
    Value* ends = tf("where", {tf("less", {sizes, tf.index(0)}), tf.index(pastTheEnd), tf("add", {starts, sizes})});
    return tf("slice", {tf.input(0), starts, tf.folder.valueOf(ends).defined() ? tf.vector(ends) : ends});
}

} // namespace

void addSlices(Table& table)
{
    table.add({"Slice"}, sliceBySizes);
    table.add({"StridedSlice"}, [](const Source& tf) { return Subscripts(tf).applyTo(tf.input(0)); });
    table.add({"StridedSliceGrad"}, [](const Source& tf) {
        return assignToSubscripts(tf, tf.filled(tf("reduce_prod", {tf.cast(tf.input(0))}), 0, tf.dtype()), tf.input(0));
    });
    table.add({"TensorStridedSliceUpdate"}, [](const Source& tf) {
        return assignToSubscripts(tf, tf("reshape", {tf.input(0), tf.indices({-1})}), tf.shapeOf(tf.input(0)));
    });
}

} // namespace backstep::tensorflow
