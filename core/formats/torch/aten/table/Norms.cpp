#include "core/formats/torch/aten/Kernels.h"
#include "core/formats/torch/aten/table/Reductions.h"

#include <cmath>

namespace backstep::aten {
namespace {

Symbol vectorNormOf(const Arguments& a, const char* order)
{
    const double p = a.has(order) ? a.real(order) : 2;
    const Symbol x = a.has("dtype") ? a.castToCode(a.self(), a["dtype"]) : a.self();
    Symbol norm = p == 1 || p == 2 ? reducedBy(a, p == 1 ? "reduce_l1" : "reduce_l2", x)
                                   : reducedBy(a, "vector_norm", x, {{"p", p}});
    norm.dtype = realFactsOf(norm).dtype;
    return norm;
}

/// `reduction` of the singular values.
Symbol spectralNormOf(const Arguments& a, const Symbol& x, const Dims& axes, const char* reduction)
{
    // The matrices change places with two new last axes, which needs no rank, and leaves the axes that `keepdim` keeps.
    const bool isInPlace = axes == Dims{-2, -1} && !a.flag("keepdim");
    Symbol matrices = isInPlace ? x : a("unsqueeze", {a("unsqueeze", {x, -1}), -1});
    for (int side = 0; side < 2 && !isInPlace; ++side)
        matrices = a("transpose", {matrices, axes[side] < 0 ? axes[side] - 2 : axes[side], side - 2});
    const Symbol norms = a(reduction, {a("linalg_svdvals", {matrices}), Dims{-1}});
    return isInPlace || a.flag("keepdim") ? norms : a("squeeze", {norms, axes});
}

Symbol matrixNormOf(const Arguments& a, const Dims& axes)
{
    const Symbol x = a.castToCode(a.self(), a["dtype"]);
    if (a["ord"].kind == Symbol::Kind::String && a.text("ord") == "fro")
        return a("linalg_vector_norm", {x, 2, axes, a["keepdim"]});
    if (axes.size() == 2 && a["ord"].kind == Symbol::Kind::String && a.text("ord") == "nuc")
        return spectralNormOf(a, x, axes, "sum");
    const double order = a.real("ord");
    if (axes.size() == 2 && std::abs(order) == 2)
        return spectralNormOf(a, x, axes, order > 0 ? "amax" : "amin");
    if (axes.size() != 2 || (std::abs(order) != 1 && !std::isinf(order)))
        a.refuseValueOf("ord");
    const Symbol sums = a("linalg_vector_norm", {x, 1, axes[std::isinf(order) ? 1 : 0], true});
    return a(order > 0 ? "amax" : "amin", {sums, axes, a["keepdim"]});
}

/// Of a vector or of a matrix, as the axes say.
Symbol normByAxes(const Arguments& a)
{
    const std::optional<std::int64_t> count =
        a.has("dim") ? lengthOf(reducedAxes(a)) : std::optional<std::int64_t>(a.self().rank);
    if (!a.has("ord") || count == 1)
        return vectorNormOf(a, "ord");
    if (count == 2 || a["ord"].kind == Symbol::Kind::String)
        return matrixNormOf(a, a.has("dim") ? a.integers("dim") : Dims{0, 1});
    const auto ofVector = [&](const Emitter& emit) {
        return emit("linalg_vector_norm", {a.self(), a["ord"], none, a["keepdim"], a["dtype"]});
    };
    const auto ofMatrix = [&](const Emitter& emit) {
        if (const double order = std::abs(a.real("ord")); order == 1 || order == 2 || std::isinf(order))
            return emit("linalg_matrix_norm", {a.self(), a["ord"], Dims{0, 1}, a["keepdim"], a["dtype"]});
        emit("RaiseException",
             {Symbol::ofString(fmt::format("a matrix norm of order {} is not supported", a.real("ord"))), none, true});
        return ofVector(emit);
    };
    return a.branch(a("eq", {a("dim", {a.self()}), 1}), ofVector, ofMatrix);
}

Symbol cosineOfAngle(const Arguments& a)
{
    // The floor changes a norm and not its gradient, as in PyTorch.
    const auto direction = [&](const Symbol& x) {
        const Symbol norm = a("linalg_vector_norm", {x, 2, a["dim"], true});
        const Symbol raise = a("detach", {a("sub", {a("clamp_min", {norm, a["eps"]}), norm})});
        return a("div", {x, a("add", {norm, raise})});
    };
    const Symbols pair = a("broadcast_tensors", {listOf({a["x1"], a["x2"]})}).items;
    return a("sum", {a("mul", {direction(pair[0]), direction(pair[1])}), reducedAxes(a)});
}

/// PyTorch's `compute_mode` says when it expands the square: past 25 rows, always, or never.
Symbol euclideanDistances(const Arguments& a, std::int64_t mode)
{
    constexpr std::array<std::int64_t, 3> leastRows{26, 0, -1};
    if (mode < 0 || mode >= std::ssize(leastRows))
        a.refuseValueOf("compute_mode");
    return a.make("cdist", {a["x1"], a["x2"]}, {factsOf(a["x1"]).dtype}, {{"expands_from", leastRows.at(mode)}});
}

Symbol allDistances(const Arguments& a)
{
    const std::int64_t mode = a.has("compute_mode") ? a.integer("compute_mode") : 0;
    if (a.real("p") == 2)
        return euclideanDistances(a, mode);
    const Symbol offsets = a("sub", {a("unsqueeze", {a["x1"], -2}), a("unsqueeze", {a["x2"], -3})});
    return a("linalg_vector_norm", {offsets, a["p"], -1});
}

/// Every axis of `x` but `dim`, or all of them for -1.
Symbol normExcept(const Emitter& emit, const Symbol& x, const Symbol& p, std::int64_t dim)
{
    if (dim == -1)
        return emit("linalg_vector_norm", {x, p});
    const Symbol swapped = emit("transpose", {x, 0, dim});
    const Symbol ones = emit("mul", {Dims{1}, emit("sub", {emit("dim", {x}), 1})});
    const Symbol norms =
        emit("linalg_vector_norm", {emit("reshape", {swapped, listOf({emit("size", {x, dim}), -1})}), p, 1});
    return emit("transpose", {emit("reshape", {norms, emit("add", {Dims{-1}, ones})}), 0, dim});
}

Symbol withNormsCapped(const Arguments& a)
{
    const Symbol slices = a("transpose", {a.self(), a["dim"], 0});
    const Symbol norms = normExcept(a, slices, a["p"], 0);
    const Symbol factors =
        a("where", {a("gt", {norms, a["maxnorm"]}), a("div", {a["maxnorm"], a("add", {norms, 1e-7})}), 1});
    return a("transpose", {a("mul", {slices, factors}), a["dim"], 0});
}

} // namespace

void addNorms(Table& table)
{
    table.add("linalg_vector_norm", "self ord=2 dim:li=None keepdim=False dtype=None",
              [](const Arguments& a) { return vectorNormOf(a, "ord"); });
    for (const char* signature : {"self p:n-=2 dim:l=None keepdim=False dtype=None", "self p:n- dtype:i"})
        table.add("norm", signature, [](const Arguments& a) { return vectorNormOf(a, "p"); });
    table.add("frobenius_norm", "self dim:li=None keepdim=False",
              [](const Arguments& a) { return vectorNormOf(a, "p"); });
    table.add("linalg_matrix_norm", "self ord='fro' dim=[-2,-1] keepdim=False dtype=None",
              [](const Arguments& a) { return matrixNormOf(a, a.integers("dim")); });
    table.add("nuclear_norm", "self keepdim:b=False",
              [](const Arguments& a) { return spectralNormOf(a, a.self(), {-2, -1}, "sum"); });
    table.add("nuclear_norm", "self dim:l keepdim=False",
              [](const Arguments& a) { return a("linalg_matrix_norm", {a.self(), "nuc", a["dim"], a["keepdim"]}); });
    table.add("linalg_norm", "self ord=None dim:li=None keepdim=False dtype=None", normByAxes);
    table.add("dist", "self other:t p=2",
              [](const Arguments& a) { return a("linalg_vector_norm", {a("sub", {a.self(), a["other"]}), a["p"]}); });
    table.add("cosine_similarity", "x1:t x2:t dim:i=1 eps:n=1e-08", cosineOfAngle);
    table.add("pairwise_distance", "x1:t x2:t p=2 eps:n=1e-06 keepdim=False", [](const Arguments& a) {
        return a("linalg_vector_norm", {a("add", {a("sub", {a["x1"], a["x2"]}), a["eps"]}), a["p"], -1, a["keepdim"]});
    });
    table.add("cdist _cdist_forward", "x1:t x2:t p=2 compute_mode=None", asOneKernel(allDistances));
    table.add("_euclidean_dist", "x1:t x2:t", [](const Arguments& a) { return euclideanDistances(a, 1); });
    table.add("pdist _pdist_forward", "self p=2", asOneKernel([](const Arguments& a) {
                  const Symbol count = a("size", {a.self(), 0});
                  const Symbol pairs = a("triu_indices", {count, count, 1});
                  const auto rows = [&](int side) {
                      return a("index_select", {a.self(), 0, a("select", {pairs, 0, side})});
                  };
                  return a("linalg_vector_norm", {a("sub", {rows(0), rows(1)}), a["p"], -1});
              }));
    table.add("renorm", "self p dim maxnorm:n", asOneKernel(withNormsCapped));
    table.add("norm_except_dim", "v:t pow=2 dim=0",
              [](const Arguments& a) { return normExcept(a, a["v"], a["pow"], a.integer("dim")); });
    table.add("_weight_norm", "v:t g:t dim=0", asOneKernel([](const Arguments& a) {
                  return a("mul", {a["v"], a("div", {a["g"], a("norm_except_dim", {a["v"], 2, a["dim"]})})});
              }));
    table.add("_weight_norm_interface", "v:t g:t dim=0", [](const Arguments& a) {
        const Symbol norms = a("norm_except_dim", {a("detach", {a["v"]}), 2, a["dim"]});
        return tupleOf({a("_weight_norm", {a["v"], a["g"], a["dim"]}), a("reshape_as", {norms, a["g"]})});
    });
}

} // namespace backstep::aten
