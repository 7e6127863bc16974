#include "core/formats/torch/aten/Checks.h"
#include "core/formats/torch/aten/Kernels.h"
#include "core/formats/torch/aten/table/Matrices.h"

#include <numeric>

namespace backstep::aten {
namespace {

std::optional<int> rankOfProduct(const Symbol& left, const Symbol& right)
{
    if (!left.rank || !right.rank)
        return std::nullopt;
    const int lowest = std::min(*left.rank, *right.rank);
    return std::max(*left.rank, *right.rank) - (lowest == 1 ? 1 : 0);
}

Symbol productOf(const Emitter& emit, const Symbol& left, const Symbol& right, std::optional<int> rank)
{
    return emit.make("matmul", {left, right}, {anyDType({left, right}), rank});
}

/// beta * self + alpha * product. As in BLAS, a beta of 0 leaves self unread.
Symbol addedToSelf(const Arguments& a, const Symbol& product)
{
    const auto scaled = [&](const Symbol& x, const char* factor) {
        return a.real(factor) == 1 ? x : a("mul", {x, a[factor]});
    };
    return a.real("beta") == 0 ? scaled(product, "alpha")
                               : a("add", {scaled(a.self(), "beta"), scaled(product, "alpha")});
}

Symbol linearLayer(const Arguments& a)
{
    const Symbol& weight = a["weight"];
    if (weight.rank == 1) {
        const Symbol product = a("matmul", {a.self(), weight});
        return a.has("bias") ? a("add", {product, a["bias"]}) : product;
    }
    return a.make("gemm", {a.self(), weight, a["bias"]}, {anyDType({a.self(), weight}), a.self().rank},
                  {{"transB", 1}});
}

Symbol einsteinSum(const Arguments& a)
{
    const Symbols operands = a.elements("tensors");
    const std::vector<Operand> inputs(operands.begin(), operands.end());
    std::string equation = a.text("equation");
    std::erase(equation, ' ');
    const std::size_t arrow = equation.find("->");
    const bool showsRank = arrow != std::string::npos && equation.find('.', arrow) == std::string::npos;
    const auto rank = showsRank ? std::optional(static_cast<int>(equation.size() - arrow - 2)) : std::nullopt;
    return a.make("einsum", inputs, {anyDType(inputs), rank}, {{"equation", equation}});
}

/// Moves the contracted axes last in one operand and first in the other, and multiplies matrices.
Symbol contractedOver(const Arguments& a)
{
    const auto arranged = [&](const Symbol& x, const Dims& axes, bool goesFirst) {
        const auto count = static_cast<std::int64_t>(axes.size());
        Symbol widened = x;
        Dims emptied;
        for (std::int64_t added = 0; added < count; ++added)
            widened = a("unsqueeze", {widened, goesFirst ? 0 : -1});
        for (std::int64_t index = 0; index < count; ++index) {
            const std::int64_t axis = axes[index];
            emptied.push_back(axis + (goesFirst && axis >= 0 ? count : 0) - (!goesFirst && axis < 0 ? count : 0));
            widened = a("transpose", {widened, emptied.back(), goesFirst ? index : index - count});
        }
        return count == 0 ? x : a.make("squeeze", {widened, emptied}, factsOf(x));
    };
    const std::int64_t count = std::ssize(a.integers("dims_self"));
    const Symbol left = arranged(a.self(), a.integers("dims_self"), false);
    const Symbol right = arranged(a["other"], a.integers("dims_other"), true);
    const Symbol inner = a(
        "Int", {a("prod", {a("tensor", {a("slice", {a("size", {right}), 0, count}), scalarTypeCode(DType::Int64)})})});
    const Symbol product =
        a("mm", {a("reshape", {left, listOf({-1, inner})}), a("reshape", {right, listOf({inner, -1})})});
    const Symbol front = a("slice", {a("size", {left}), 0, count == 0 ? none : Operand(-count)});
    return a("reshape", {product, a("add", {front, a("slice", {a("size", {right}), count})})});
}

Symbol crossProduct(const Arguments& a)
{
    // Without a `dim`, PyTorch takes the first axis of size 3, which is known here only for vectors.
    if (!a.has("dim") && a.self().rank != 1)
        a.refuseValueOf("dim");
    const std::int64_t axis = a.has("dim") ? a.integer("dim") : 0;
    const auto shifted = [&](const Symbol& x, const Dims& order) {
        return a.same("gather", {x, order}, {{"axis", axis}});
    };
    const Dims next{1, 2, 0};
    const Dims previous{2, 0, 1};
    return a("sub", {a("mul", {shifted(a.self(), next), shifted(a["other"], previous)}),
                     a("mul", {shifted(a.self(), previous), shifted(a["other"], next)})});
}

/// From left to right, which is not always the cheapest order.
Symbol chainedProduct(const Arguments& a, const Symbols& factors)
{
    if (factors.empty())
        refuse("there are no matrices to multiply");
    return std::accumulate(factors.begin() + 1, factors.end(), factors.front(),
                           [&](const Symbol& left, const Symbol& right) { return a("matmul", {left, right}); });
}

/// What `bilinear` calls. Each operand lacks the axes that its list names, and `sumdim` are summed over.
Symbol trilinearProduct(const Arguments& a)
{
    constexpr std::int64_t letterCount = 26;
    const std::optional<int> rank = rankPlus(a.self(), countOf(a.integers("expand1")));
    if (!rank || *rank > letterCount)
        a.refuseValueOf("i1");
    const auto lettersWithout = [&](const char* name) {
        const Dims absent = a.integers(name);
        std::string letters;
        for (int axis = 0; axis < *rank; ++axis) {
            if (std::ranges::count(absent, axis) + std::ranges::count(absent, axis - *rank) == 0)
                letters += static_cast<char>('a' + axis);
        }
        return letters;
    };
    const std::string equation = fmt::format("{},{},{}->{}", lettersWithout("expand1"), lettersWithout("expand2"),
                                             lettersWithout("expand3"), lettersWithout("sumdim"));
    return a("einsum", {equation.c_str(), listOf({a["i1"], a["i2"], a["i3"]})});
}

/// CUDA can multiply halves into float32, which loses nothing against widening them first.
void addWideningProducts(Table& table)
{
    for (const std::string name : {"mm", "bmm"}) {
        table.add(name + ".dtype", "self mat2:t out_dtype:i", [name](const Arguments& a) {
            return a(name, {a.castToCode(a.at(0), a["out_dtype"]), a.castToCode(a.at(1), a["out_dtype"])});
        });
    }
    for (const auto& [name, operands] : {std::pair("addmm", "mat1:t mat2:t"), {"baddbmm", "batch1:t batch2:t"}}) {
        table.add(fmt::format("{}.dtype", name), fmt::format("self {} out_dtype:i beta=1 alpha=1", operands),
                  [name](const Arguments& a) {
                      const auto widened = [&](int position) { return a.castToCode(a.at(position), a["out_dtype"]); };
                      return a(name, {widened(0), widened(1), widened(2), a["beta"], a["alpha"]});
                  });
    }
}

} // namespace

void addLinearAlgebra(Table& table)
{
    table.add("matmul linalg_matmul", "self other:t", [](const Arguments& a) {
        return productOf(a, a.self(), a["other"], rankOfProduct(a.self(), a["other"]));
    });
    const auto addProduct = [&](const char* name, const char* signature, int rank) {
        table.add(name, signature, [rank](const Arguments& a) { return productOf(a, a.at(0), a.at(1), rank); });
    };
    addProduct("dot", "self tensor:t", 0);
    table.add("vdot", "self other:t", [](const Arguments& a) { return a("dot", {a("conj", {a.self()}), a["other"]}); });
    addProduct("mv", "self vec:t", 1);
    addProduct("mm", "self mat2:t", 2);
    table.add("bmm", "self mat2:t", [](const Arguments& a) { return checked(productOf(a, a.at(0), a.at(1), 3)); });
    table.add("linear", "input weight:t bias:t=None", linearLayer);
    table.add("addmm", "self mat1:t mat2:t beta=1 alpha=1", [](const Arguments& a) {
        return a.make("gemm", {a["mat1"], a["mat2"], a.self()}, {anyDType({a.self(), a["mat1"], a["mat2"]}), 2},
                      {{"alpha", a.real("alpha")}, {"beta", a.real("beta")}});
    });
    const auto addSum = [&](const char* name, const char* operands, const char* product) {
        table.add(name, fmt::format("self {} beta=1 alpha=1", operands), asOneKernel([product](const Arguments& a) {
                      return addedToSelf(a, a(product, {a.at(1), a.at(2)}));
                  }));
    };
    addSum("addmv", "mat:t vec:t", "mv");
    addSum("addr", "vec1:t vec2:t", "outer");
    addSum("baddbmm", "batch1:t batch2:t", "bmm");
    table.add("addbmm", "self batch1:t batch2:t beta=1 alpha=1", asOneKernel([](const Arguments& a) {
                  return addedToSelf(a, a("einsum", {"bij,bjk->ik", listOf({a.at(1), a.at(2)})}));
              }));
    table.add("outer ger", "self vec2:t",
              [](const Arguments& a) { return a("mul", {a("reshape", {a.self(), Dims{-1, 1}}), a["vec2"]}); });
    table.add("inner", "self other:t",
              [](const Arguments& a) { return a("tensordot", {a.self(), a["other"], -1, -1}); });
    table.add("linalg_vecdot", "x:t y:t dim:i=-1",
              [](const Arguments& a) { return a("sum", {a("mul", {a("conj", {a["x"]}), a["y"]}), a.intList("dim")}); });
    table.add("einsum", "equation:s tensors:l (path=None)", einsteinSum);
    table.add("tensordot", "self other:t dims_self dims_other", contractedOver);
    table.add("bilinear", "input1:t input2:t weight:t bias:t=None", [](const Arguments& a) {
        const Symbol y = a("einsum", {"...i,oij,...j->...o", listOf({a["input1"], a["weight"], a["input2"]})});
        return a.has("bias") ? a("add", {y, a["bias"]}) : y;
    });
    table.add("_trilinear", "i1:t i2:t i3:t expand1 expand2 expand3 sumdim (unroll_dim=1)", trilinearProduct);
    table.add("cross", "self other:t dim:i=None", crossProduct);
    table.add("linalg_cross", "self other:t dim:i=-1", crossProduct);
    table.add("trace", "self", [](const Arguments& a) { return a("sum", {a("diagonal", {a.self()})}); });
    table.add("linalg_multi_dot", "tensors:l",
              [](const Arguments& a) { return chainedProduct(a, a.elements("tensors")); });
    table.add("chain_matmul", "matrices:l",
              [](const Arguments& a) { return chainedProduct(a, a.elements("matrices")); });
    addDecompositions(table);
    addSolvers(table);
    addWideningProducts(table);
}

} // namespace backstep::aten
