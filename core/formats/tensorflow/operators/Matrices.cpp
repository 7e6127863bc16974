#include "core/formats/tensorflow/Source.h"
#include "core/ops/Checks.h"
#include "core/ops/Convention.h"

namespace backstep::tensorflow {
namespace {

/// The matrices of the first input, or their adjoints if the node says so.
Value* meantMatrix(const Source& tf)
{
    return tf.flag("adjoint") ? tf.conjugate(tf.swapAxes(tf.input(0), -1, -2)) : tf.input(0);
}

Value* solveTriangle(const Source& tf)
{
    const bool isUpper = tf.flag("lower", true) == tf.flag("adjoint");
    return tf("triangular_solve", {meantMatrix(tf), tf.input(1)}, {{"upper", whole(isUpper ? 1 : 0)}});
}

/// Gives V itself.
Values decomposeSingular(const Source& tf)
{
    const Attributes attributes{{"full_matrices", tf.integer("full_matrices")},
                                {conventionAttribute, tensorFlowConvention}};
    if (!tf.flag("compute_uv", true))
        return {tf("svd", tf.inputs)};
    const Values parts = tf.several("svd", tf.inputs, attributes, 3);
    return {parts[0], parts[1], tf.swapAxes(parts[2], -1, -2)};
}

} // namespace

void addMatrices(Table& table)
{
    table.add({"MatrixInverse"},
              [](const Source& tf) { return tf("inverse", {meantMatrix(tf)}, {{checkedAttribute, whole(1)}}); });
    table.add({"MatrixSolve"}, [](const Source& tf) {
        return tf("solve", {meantMatrix(tf), tf.input(1)}, {{checkedAttribute, whole(1)}});
    });
    table.add({"MatrixTriangularSolve"}, solveTriangle);
    table.add({"MatrixDeterminant"}, [](const Source& tf) { return tf("det", tf.inputs); });
    table.add({"LogMatrixDeterminant"},
              [](const Source& tf) { return tf.several("log_determinant", tf.inputs, {}, 2); });
    table.rename({"Cholesky"}, "cholesky");
    table.add({"Qr"}, [](const Source& tf) {
        return tf.several("qr", tf.inputs, {{"complete", tf.integer("full_matrices")}}, 2);
    });
    table.add({"Svd"}, decomposeSingular);
    table.add({"SelfAdjointEigV2"}, [](const Source& tf) {
        return tf.several("eigh", tf.inputs, {{conventionAttribute, tensorFlowConvention}},
                          tf.flag("compute_v", true) ? 2 : 1);
    });
}

} // namespace backstep::tensorflow
