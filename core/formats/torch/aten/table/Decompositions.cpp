#include "core/formats/torch/aten/table/Matrices.h"

#include <cmath>

namespace backstep::aten {
namespace {

Symbol singularValuesOf(const Arguments& a)
{
    return a.make("svd", {a.self()}, factsWithout(a.self(), 1));
}

/// In PyTorch's order: U, S and V transposed.
Symbol singularFactors(const Arguments& a, bool isFull)
{
    const Symbols parts = resultsOf(a, "svd", {a.self()}, {{"full_matrices", isFull}},
                                    {factsWithout(a.self(), 1), factsOf(a.self()), factsOf(a.self())});
    return tupleOf({parts[1], parts[0], parts[2]});
}

/// The old form gives V itself, and squares of zeros for the vectors that were not asked for.
Symbol oldSingularFactors(const Arguments& a)
{
    const bool isFull = !a.flag("some");
    if (a.flag("compute_uv")) {
        const Symbols parts = singularFactors(a, isFull).items;
        return tupleOf({parts[0], parts[1], a("mT", {parts[2]})});
    }
    const auto zeros = [&](int axis) {
        const Symbol side = a("size", {a.self(), axis});
        return a("new_zeros", {a.self(), a("add", {a("slice", {a("size", {a.self()}), 0, -2}), listOf({side, side})})});
    };
    return tupleOf({zeros(-2), singularValuesOf(a), zeros(-1)});
}

Symbols symmetricEigenParts(const Arguments& a, bool wantsVectors)
{
    const std::vector<Facts> facts{factsWithout(a.self(), 1), factsOf(a.self())};
    const bool isUpper = a.text("UPLO") == "U" || a.text("UPLO") == "u";
    return resultsOf(a, "eigh", {a.self()}, {{"upper", isUpper}}, ArrayRef(facts).slice(0, wantsVectors ? 2 : 1));
}

Symbols generalEigenParts(const Arguments& a)
{
    const auto dtype = a.self().dtype ? std::optional(complexTypeOf(*a.self().dtype)) : std::nullopt;
    return resultsOf(a, "eig", {a.self()}, {}, {{dtype, rankPlus(a.self(), -1)}, {dtype, a.self().rank}});
}

Symbol qrParts(const Arguments& a)
{
    const std::string& mode = a.text("mode");
    if (mode != "reduced" && mode != "complete" && mode != "r")
        a.refuseValueOf("mode");
    const Symbols parts =
        resultsOf(a, "qr", {a.self()}, {{"complete", mode == "complete"}}, {factsOf(a.self()), factsOf(a.self())});
    return tupleOf({mode == "r" ? emptyResult(a, a.self()) : parts[0], parts[1]});
}

Symbol reflectedMatrix(const Arguments& a)
{
    const bool isLeft = a.flag("left");
    const auto asLeft = [&](const Symbol& x) { return isLeft ? x : a("mT", {x}); };
    return asLeft(a.same("householder_product", {a.self(), a["input2"], asLeft(a["input3"])},
                         {{"transposed", a.flag("transpose") == isLeft}}));
}

Symbol leastSquaresParts(const Arguments& a)
{
    const std::optional<DType> dtype = anyDType({a.self(), a["b"]});
    const bool hasTolerance = a.has("rcond") && a.real("rcond") >= 0;
    return Symbol::ofTuple(resultsOf(a, "least_squares", {a.self(), a["b"], hasTolerance ? Operand(a["rcond"]) : none},
                                     {{"driver", a.has("driver") ? a.text("driver") : "gelsy"}},
                                     {{dtype}, {dtype}, {DType::Int64}, {dtype}}));
}

Symbol conditionNumber(const Arguments& a)
{
    const bool isSpectral = !a.has("p") || (a["p"].isNumber() && std::abs(a.real("p")) == 2);
    if (isSpectral) {
        const Symbol values = singularValuesOf(a);
        const bool isInverted = a.has("p") && a.real("p") < 0;
        return a("div",
                 {a("select", {values, -1, isInverted ? -1 : 0}), a("select", {values, -1, isInverted ? 0 : -1})});
    }
    const Symbol inverse = a("linalg_inv_ex", {a.self()}).items[0];
    const Symbol product =
        a("mul", {a("linalg_matrix_norm", {a.self(), a["p"]}), a("linalg_matrix_norm", {inverse, a["p"]})});
    return a("masked_fill", {product, a("isnan", {product}), HUGE_VAL});
}

void addSingularAndEigenValues(Table& table)
{
    table.add("linalg_svd", "A:t full_matrices=True (driver=None)",
              [](const Arguments& a) { return singularFactors(a, a.flag("full_matrices")); });
    table.add("_linalg_svd", "A:t full_matrices=False compute_uv=True (driver=None)", [](const Arguments& a) {
        const bool isFull = a.flag("full_matrices");
        if (a.flag("compute_uv"))
            return singularFactors(a, isFull);
        return tupleOf({emptyResult(a, a.self()), singularValuesOf(a), emptyResult(a, a.self())});
    });
    table.add("svd", "self some=True compute_uv=True", oldSingularFactors);
    table.add("linalg_svdvals", "A:t (driver=None)", singularValuesOf);
    table.add("linalg_eigh", "self UPLO:s='L'",
              [](const Arguments& a) { return Symbol::ofTuple(symmetricEigenParts(a, true)); });
    table.add("_linalg_eigh", "A:t UPLO:s='L' compute_v=True", [](const Arguments& a) {
        const Symbols parts = symmetricEigenParts(a, a.flag("compute_v"));
        return tupleOf({parts[0], parts.size() > 1 ? parts[1] : emptyResult(a, a.self())});
    });
    table.add("linalg_eigvalsh", "self UPLO:s='L'",
              [](const Arguments& a) { return symmetricEigenParts(a, false).front(); });
    table.add("linalg_eig", "self", [](const Arguments& a) { return Symbol::ofTuple(generalEigenParts(a)); });
    table.add("linalg_eigvals _linalg_eigvals", "self",
              [](const Arguments& a) { return generalEigenParts(a).front(); });
    table.add("linalg_matrix_sqrth", "self", [](const Arguments& a) { return a.same("matrix_sqrt", {a.self()}); });
    table.add("linalg_polar", "A:t", [](const Arguments& a) {
        return Symbol::ofTuple(
            resultsOf(a, "polar_decomposition", {a.self()}, {}, {factsOf(a.self()), factsOf(a.self())}));
    });
    table.add("linalg_cond", "self p:ns-=None", conditionNumber);
}

/// The older overloads take one tolerance, which is relative for the inverse and absolute for the rank.
void addRanks(Table& table)
{
    const auto inverse = [](const Arguments& a, const Operand& absolute, const Operand& relative) {
        return a.same("pinv", {a.self(), absolute, relative},
                      {{"symmetric", a.has("hermitian") && a.flag("hermitian")}});
    };
    const auto rank = [](const Arguments& a, const Operand& absolute, const Operand& relative) {
        return a.make("matrix_rank", {a.self(), absolute, relative}, {DType::Int64, rankPlus(a.self(), -2)},
                      {{"symmetric", a.flag("hermitian")}});
    };
    const auto withOneTolerance = [inverse](const Arguments& a) { return inverse(a, none, a["rcond"]); };
    table.add("pinverse", "self rcond=1e-15", withOneTolerance);
    table.add("linalg_pinv", "self rcond:tn hermitian:b=False", withOneTolerance);
    table.add("linalg_pinv", "self atol=None rtol=None hermitian=False",
              [inverse](const Arguments& a) { return inverse(a, a["atol"], a["rtol"]); });
    table.add("linalg_matrix_rank", "self tol:tn hermitian:b=False",
              [rank](const Arguments& a) { return rank(a, a["tol"], 0.0); });
    table.add("linalg_matrix_rank", "self atol=None rtol=None hermitian=False",
              [rank](const Arguments& a) { return rank(a, a["atol"], a["rtol"]); });
    table.add("linalg_lstsq", "self b:t rcond=None driver:s-=None", leastSquaresParts);
}

} // namespace

void addDecompositions(Table& table)
{
    table.add("linalg_qr", "A:t mode:s='reduced'", qrParts);
    table.add("geqrf", "self", [](const Arguments& a) {
        return Symbol::ofTuple(
            resultsOf(a, "qr_reflectors", {a.self()}, {}, {factsOf(a.self()), factsWithout(a.self(), 1)}));
    });
    for (const auto& [name, signature] :
         {std::pair("linalg_householder_product", "input tau:t"), {"orgqr", "self input2:t"}})
        table.add(name, signature,
                  [](const Arguments& a) { return a.same("householder_product", {a.at(0), a.at(1)}); });
    table.add("ormqr", "self input2:t input3:t left=True transpose=False", reflectedMatrix);
    table.add("matrix_exp linalg_matrix_exp", "self",
              [](const Arguments& a) { return a.same("matrix_exp", {a.self()}); });
    addSingularAndEigenValues(table);
    addRanks(table);
}

} // namespace backstep::aten
