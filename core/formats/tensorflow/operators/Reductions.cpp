#include "core/formats/tensorflow/Checks.h"
#include "core/formats/tensorflow/Folder.h"
#include "core/formats/tensorflow/Source.h"

namespace backstep::tensorflow {
namespace {

Value* reduceAxes(const Source& tf, std::string_view ours, Value* x)
{
    Attributes attributes{{"keepdims", tf.integer("keep_dims")}};
    if (const Tensor axes = tf.folder.valueOf(tf.input(1)); !axes.defined() || axes.count() == 0)
        attributes["noop_with_empty_axes"] = whole(1);
    return tf.inItsConvention(ours, {x, tf.input(1)}, attributes);
}

Value* anyAlongAxes(const Source& tf, Value* flags)
{
    return tf.cast(reduceAxes(tf, "reduce_sum", tf.cast(flags, DType::Int32)), DType::Bool);
}

Value* findExtreme(const Source& tf)
{
    Value* found = tf.inItsConvention(tf.op() == "ArgMax" ? "argmax" : "argmin", {tf.input(0)},
                                      {{"axis", tf.knownInteger(1, "an axis")}, {"keepdims", whole(0)}});
    return tf.dtype("output_type", DType::Int64) == DType::Int64 ? found : tf.cast(found, DType::Int32);
}

Value* accumulate(const Source& tf)
{
    return tf(tf.op() == "Cumsum" ? "cumsum" : "cumprod", tf.inputs,
              {{"exclusive", tf.integer("exclusive")}, {"reverse", tf.integer("reverse")}});
}

Values findLargest(const Source& tf)
{
    const Values found = tf.several("top_k", {tf.input(0), tf.input(1)}, {}, 2);
    return {found[0], tf.cast(found[1], tf.dtype("index_type", DType::Int32))};
}

Value* adjoint(const Source& tf, int position, std::string_view flag)
{
    return tf.flag(flag) ? tf.conjugate(tf.swapAxes(tf.input(position), -1, -2)) : tf.input(position);
}

Value* multiplyMatrices(const Source& tf)
{
    if (!tf.flag("transpose_a") && !tf.flag("transpose_b"))
        return tf("matmul", {adjoint(tf, 0, "adj_x"), adjoint(tf, 1, "adj_y")});
    return tf("gemm", tf.inputs, {{"transA", tf.integer("transpose_a")}, {"transB", tf.integer("transpose_b")}});
}

/// The axes over which each of two shapes is broadcast.
Values findBroadcastAxes(const Source& tf)
{
    Values axes;
    for (const int position : {0, 1}) {
        Value* missing = tf("relu", {tf("sub", {tf.shapeOf(tf.input(1 - position)), tf.shapeOf(tf.input(position))})});
        Value* sizes = tf.join({tf.filled(missing, 1, DType::Int64), tf.cast(tf.input(position))});
        Value* found = tf("non_zero", {tf("equal", {sizes, tf.index(1)})});
        axes.push_back(tf.cast(tf.builder.select("axes", found, 0, tf.index(0)), tf.dtype("T", DType::Int32)));
    }
    return axes;
}

Value* sumBiasGradient(const Source& tf)
{
    Value* x = tf.text("data_format").starts_with("NC") ? tf.swapAxes(tf.input(0), 1, -1) : tf.input(0);
    return tf.total(tf("flatten", {x}, {{"axis", whole(-1)}}), {0});
}

} // namespace

void addReductions(Table& table)
{
    table.add({"Sum"}, [](const Source& tf) { return reduceAxes(tf, "reduce_sum", tf.input(0)); });
    table.add({"Mean"}, [](const Source& tf) { return reduceAxes(tf, "reduce_mean", tf.input(0)); });
    table.add({"Prod"}, [](const Source& tf) { return reduceAxes(tf, "reduce_prod", tf.input(0)); });
    table.add({"Max"}, [](const Source& tf) { return reduceAxes(tf, "reduce_max", tf.input(0)); });
    table.add({"Min"}, [](const Source& tf) { return reduceAxes(tf, "reduce_min", tf.input(0)); });
    table.add({"EuclideanNorm"}, [](const Source& tf) { return reduceAxes(tf, "reduce_l2", tf.input(0)); });
    table.add({"Any"}, [](const Source& tf) { return anyAlongAxes(tf, tf.input(0)); });
    table.add({"All"}, [](const Source& tf) { return tf("not", {anyAlongAxes(tf, tf("not", {tf.input(0)}))}); });
    table.add({"L2Loss"}, [](const Source& tf) {
        return tf("mul", {tf("reduce_sum_square", tf.inputs, {{"keepdims", whole(0)}}), tf.number(0.5)});
    });
    table.add({"ArgMax", "ArgMin"}, findExtreme);
    table.add({"Cumsum", "Cumprod"}, accumulate);
    table.add({"TopKV2"}, findLargest);
    table.add({"BroadcastGradientArgs"}, findBroadcastAxes);
    table.add({"BiasAddGrad"}, sumBiasGradient);

    table.add({"MatMul", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"}, multiplyMatrices);
    table.add({"Einsum"},
              [](const Source& tf) { return tf("einsum", tf.inputs, {{"equation", tf.text("equation")}}); });
}

} // namespace backstep::tensorflow
