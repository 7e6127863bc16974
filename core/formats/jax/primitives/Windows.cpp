#include "core/formats/jax/Table.h"

#include <limits>

namespace backstep::jax {
namespace {

/// JAX slides a window over all axes. Our pools take [batch, channels, spatial...], so the axes that the window does
/// not move along go to the front, and become two.
class Pooling {
public:
    /// `position` is that of the operand that the window slides over.
    Pooling(const Source& jax, int position)
        : m_jax(jax), m_sizes(jax.type(position).sizes), m_dtype(jax.type(position).dtype)
    {
        const auto orOnes = [&](const char* name) {
            return jax.setting(name).is_null() ? Dims(m_sizes.size(), 1) : jax.integers(name);
        };
        const Dims kernel = jax.integers("window_dimensions");
        const Dims strides = jax.integers("window_strides");
        m_gaps = orOnes("base_dilation");
        Dims moving;
        for (int axis = 0; axis < countOf(m_sizes); ++axis) {
            --m_gaps.at(axis);
            if (kernel.at(axis) != 1 || strides.at(axis) != 1)
                moving.push_back(axis);
        }
        m_order = otherAxes(countOf(m_sizes), moving);
        m_still = m_order.size();
        m_order.insert(m_order.end(), moving.begin(), moving.end());
        m_attributes = {{"kernel_shape", picked(kernel, moving)},
                        {"strides", picked(strides, moving)},
                        {"dilations", picked(orOnes("window_dilation"), moving)}};
    }

    bool moves() const { return m_still < m_order.size(); }
    const Attributes& attributes() const { return m_attributes; }

    /// For a tensor of the shape that the window slides over.
    Value* padded(Value* x, double fill) const
    {
        Dims sizes = m_sizes;
        x = m_jax.pad(x, sizes, m_jax.number(fill, m_dtype), m_jax.column("padding", 0), m_jax.column("padding", 1),
                      m_gaps);
        return toOurs(x, sizes);
    }

    Value* toOurs(Value* x, const Dims& sizes) const
    {
        return m_jax.reshape(m_jax.transpose(x, m_order), picked(sizes, m_order), ourSizes(sizes));
    }
    Value* toTheirs(Value* y, const Dims& sizes) const
    {
        return m_jax.transpose(m_jax.reshape(y, ourSizes(sizes), picked(sizes, m_order)), inversePermutation(m_order));
    }

    Dims ourSizes(const Dims& theirs) const
    {
        const Dims ordered = picked(theirs, m_order);
        const DimsRef still = DimsRef(ordered).slice(0, m_still);
        Dims sizes = m_still == 2 ? still.vec() : Dims{elementCount(still), 1};
        std::ranges::copy(DimsRef(ordered).slice(m_still), std::back_inserter(sizes));
        return sizes;
    }

    /// The largest of each window, or the smallest, and its position in the flattened result of `padded`.
    Values extremes(Value* x, bool isLargest) const
    {
        if (!isFloat(m_dtype))
            throw Unsupported("only floats are supported");
        x = padded(isLargest ? x : m_jax("neg", {x}), -std::numeric_limits<double>::infinity());
        Values found = moves() ? m_jax.node("max_pool", {x}, m_attributes, 2)->outputs() : Values{x};
        if (!isLargest)
            found[0] = m_jax("neg", {found[0]});
        return found;
    }

private:
    const Source& m_jax;
    Dims m_sizes;
    DType m_dtype;
    Dims m_gaps;
    Dims m_order;
    std::size_t m_still = 0;
    Attributes m_attributes;
};

Value* windowSums(const Source& jax)
{
    const Pooling pooling(jax, 0);
    const DType own = jax.type().dtype;
    Value* x = pooling.padded(jax.input(), 0);
    if (pooling.moves()) {
        const DType wide = isFloat(own) ? heldAs(own) : DType::Float64;
        const auto count = static_cast<double>(elementCount(jax.integers("window_dimensions")));
        x = jax("mul", {jax("average_pool", {jax.cast(x, own, wide)}, pooling.attributes()), jax.number(count, wide)});
        x = jax.cast(isFloat(own) ? x : jax("round", {x}), wide, own);
    }
    return pooling.toTheirs(x, jax.resultType().sizes);
}

Value* windowExtremes(const Source& jax, bool isLargest)
{
    const Pooling pooling(jax, 0);
    return pooling.toTheirs(pooling.extremes(jax.input(), isLargest).front(), jax.resultType().sizes);
}

Value* flattened(const Source& jax, Value* x)
{
    return jax("reshape", {x, jax.list({-1})});
}

/// The derivative of a pool: the first operand where the second has the extreme of each window.
Value* gatheredAtExtremes(const Source& jax)
{
    const Pooling pooling(jax, 1);
    Value* positions = pooling.extremes(jax.input(1), jax.text("select_prim") == "ge").at(1);
    return pooling.toTheirs(jax("gather", {flattened(jax, pooling.padded(jax.input(0), 0)), positions}),
                            jax.resultType().sizes);
}

/// Its transpose.
Value* scatteredToExtremes(const Source& jax)
{
    const Pooling pooling(jax, 1);
    Value* positions = pooling.extremes(jax.input(1), jax.text("select_prim") == "ge").at(1);
    Dims low = jax.column("padding", 0);
    Dims high = jax.column("padding", 1);
    Dims sizes = jax.resultType().sizes;
    for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
        sizes[axis] += low.at(axis) + high.at(axis);
        low[axis] = -low[axis];
        high[axis] = -high[axis];
    }
    const Dims flat{elementCount(sizes)};
    Value* sums = jax("scatter_elements",
                      {jax.expand(jax.number(0), flat), flattened(jax, positions),
                       flattened(jax, pooling.toOurs(jax.input(0), jax.type(0).sizes))},
                      {{"reduction", "add"}});
    Value* whole = pooling.toTheirs(jax.reshape(sums, flat, pooling.ourSizes(sizes)), sizes);
    return jax.pad(whole, sizes, jax.number(0), low, high, Dims(sizes.size(), 0));
}

} // namespace

void addWindows(Table& table)
{
    table.add("reduce_window_sum", windowSums);
    table.add("reduce_window_max", [](const Source& jax) { return windowExtremes(jax, true); });
    table.add("reduce_window_min", [](const Source& jax) { return windowExtremes(jax, false); });
    table.add("select_and_gather_add", gatheredAtExtremes);
    table.add("select_and_scatter_add", scatteredToExtremes);
}

} // namespace backstep::jax
