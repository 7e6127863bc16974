#include "core/formats/jax/Table.h"
#include "core/ops/Convention.h"

namespace backstep::jax {
namespace {

Value* withMatricesTransposed(const Source& jax, Value* x, bool isWanted)
{
    return isWanted ? jax("swap_axes", {x}) : x;
}

/// x @ a = b is a.T @ x.T = b.T.
Value* triangularSolution(const Source& jax)
{
    const bool isFromRight = !jax.flag("left_side");
    const bool isTransposed = jax.flag("transpose_a") != isFromRight;
    const Values operands{withMatricesTransposed(jax, jax.input(0), isTransposed),
                          withMatricesTransposed(jax, jax.input(1), isFromRight)};
    const Attributes attributes{{"upper", jax.flag("lower") == isTransposed},
                                {"unit_diagonal", jax.flag("unit_diagonal")}};
    return withMatricesTransposed(jax, jax("triangular_solve", operands, attributes), isFromRight);
}

/// JAX counts pivots from 0, and also gives the order of the rows.
Values luWithRowOrder(const Source& jax)
{
    const Values factors = jax.node("lu", {jax.input()}, {}, 2)->outputs();
    Value* order = jax("argmax", {jax("lu_unpack", factors)}, {{"axis", -2}, {"keepdims", 0}});
    return {factors[0], jax("sub", {factors[1], jax.number(1, DType::Int32)}),
            jax.cast(order, DType::Int64, DType::Int32)};
}

Values singularValuesAndVectors(const Source& jax)
{
    return jax
        .node("svd", {jax.input()}, {{"full_matrices", jax.flag("full_matrices")}}, jax.flag("compute_uv") ? 3 : 1)
        ->outputs();
}

Values eigenvectorsAndValues(const Source& jax)
{
    const Node* node =
        jax.node("eigh", {jax.input()}, {{"upper", !jax.flag("lower")}, {conventionAttribute, jaxConvention}}, 2);
    return {node->output(1), node->output(0)};
}

Value* fourierTransformed(const Source& jax)
{
    const std::string kind = jax.text("fft_type");
    const Dims lengths = jax.integers("fft_lengths");
    Dims axes = otherAxes(countOf(lengths), {});
    for (std::int64_t& axis : axes)
        axis -= countOf(lengths);
    const char* form = kind == "rfft" ? "from_real" : kind == "irfft" ? "to_real" : "complex";
    return jax("fft", {jax.input(), jax.list(lengths), jax.list(axes)},
               {{"form", form}, {"inverse", kind.starts_with('i')}});
}

} // namespace

void addLinearAlgebra(Table& table)
{
    table.add("cholesky", [](const Source& jax) { return jax.inItsConvention("cholesky", {jax.input()}); });
    table.add("triangular_solve", triangularSolution);
    table.add("lu", luWithRowOrder);
    table.add("qr", [](const Source& jax) {
        return jax.node("qr", {jax.input()}, {{"complete", jax.flag("full_matrices")}}, 2)->outputs();
    });
    table.add("geqrf", [](const Source& jax) { return jax.node("qr_reflectors", {jax.input()}, {}, 2)->outputs(); });
    table.add("householder_product", [](const Source& jax) { return jax("householder_product", jax.inputs()); });
    table.add("svd", singularValuesAndVectors);
    table.add("eigh", eigenvectorsAndValues);
    table.add("fft", fourierTransformed);
}

} // namespace backstep::jax
