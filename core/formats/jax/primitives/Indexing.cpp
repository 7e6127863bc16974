#include "core/formats/jax/Table.h"

namespace backstep::jax {
namespace {

/// The axes on which `part` is smaller than the first operand.
Dims cutAxes(const Source& jax, const Dims& part)
{
    Dims axes;
    for (int axis = 0; axis < jax.type().rank(); ++axis) {
        if (part.at(axis) != jax.type().sizes[axis])
            axes.push_back(axis);
    }
    return axes;
}

Value* staticSlice(const Source& jax)
{
    const Dims axes = cutAxes(jax, jax.resultType().sizes);
    if (axes.empty())
        return jax.input();
    const auto bounds = [&](const char* name) { return jax.list(picked(jax.integers(name), axes)); };
    Values operands{jax.input(), bounds("start_indices"), bounds("limit_indices"), jax.list(axes)};
    if (!jax.integers("strides").empty())
        operands.push_back(bounds("strides"));
    return jax("slice", operands);
}

Value* dynamicSlice(const Source& jax)
{
    const Dims axes = cutAxes(jax, jax.resultType().sizes);
    Values operands{jax.input()};
    for (const std::int64_t axis : axes)
        operands.push_back(jax.input(static_cast<int>(1 + axis)));
    return axes.empty()
               ? jax.input()
               : jax("dynamic_slice", operands, {{"axes", axes}, {"sizes", picked(jax.resultType().sizes, axes)}});
}

Value* dynamicUpdate(const Source& jax)
{
    const Dims axes = cutAxes(jax, jax.type(1).sizes);
    Values operands{jax.input(0), jax.input(1)};
    for (const std::int64_t axis : axes)
        operands.push_back(jax.input(static_cast<int>(2 + axis)));
    return axes.empty() ? jax.input(1) : jax("dynamic_update_slice", operands, {{"axes", axes}});
}

/// Gather and scatter list their `dimension_numbers` in the same order.
Attributes sliceAddressing(const Source& jax)
{
    Attributes attributes;
    int part = 0;
    for (const char* name : {"slice_axes", "collapsed_axes", "start_axes", "batch_axes", "start_batch_axes"}) {
        if (Dims axes = jax.integers("dimension_numbers", part++); !axes.empty())
            attributes[name] = std::move(axes);
    }
    return attributes;
}

Tensor givenFill(const recorded::Json& given, DType dtype)
{
    if (given.is_number_integer())
        return Tensor::fromInts(dtype, {}, {given.get<std::int64_t>()});
    return Tensor::full(dtype, {},
                        given.is_boolean() ? static_cast<double>(given.get<bool>()) : recorded::numberOf(given));
}

Value* gatheredSlices(const Source& jax)
{
    const std::string mode = jax.text("mode");
    Attributes attributes = sliceAddressing(jax);
    attributes["sizes"] = jax.integers("slice_sizes");
    attributes["outside"] = mode == "fill_or_drop" ? "fill" : mode == "promise_in_bounds" ? "clip_value" : "clip";
    if (mode == "fill_or_drop" && !jax.setting("fill_value").is_null())
        attributes["fill"] = givenFill(jax.setting("fill_value"), jax.resultType().dtype);
    return jax("gather_slices", jax.inputs(), std::move(attributes));
}

Value* scatteredSlices(const Source& jax, Value* updates, const char* reduction)
{
    Attributes attributes = sliceAddressing(jax);
    attributes["reduction"] = reduction;
    attributes["outside"] = jax.text("mode") == "clip" ? "clip" : "drop";
    return jax("scatter_slices", {jax.input(0), jax.input(1), updates}, std::move(attributes));
}

} // namespace

void addIndexing(Table& table)
{
    table.add("slice", staticSlice);
    table.add("dynamic_slice", dynamicSlice);
    table.add("dynamic_update_slice", dynamicUpdate);
    table.add("gather", gatheredSlices);
    table.add("scatter", [](const Source& jax) { return scatteredSlices(jax, jax.input(2), "none"); });
    table.add("scatter-sub", [](const Source& jax) { return scatteredSlices(jax, jax("neg", {jax.input(2)}), "add"); });
    for (const char* reduction : {"add", "mul", "max", "min"})
        table.add(std::string("scatter-") + reduction,
                  [reduction](const Source& jax) { return scatteredSlices(jax, jax.input(2), reduction); });
}

} // namespace backstep::jax
