#include "core/formats/torch/aten/Checks.h"
#include "core/formats/torch/aten/table/Matrices.h"
#include "core/ops/Convention.h"

#include <numeric>

namespace backstep::aten {
namespace {

/// A solver's results end with `info`, which is 0 for each matrix where all went well.
Facts factsOfInfo(const Symbol& matrices)
{
    return {DType::Int32, rankPlus(matrices, -2)};
}

/// The `_ex` operators stop only if they are asked to.
Symbol checkedOnRequest(const Arguments& a, const Symbols& results)
{
    if (a.flag("check_errors"))
        checked(results.back());
    return Symbol::ofTuple(results);
}

/// Makes the solver that `info` comes from stop where it finds no solution.
Symbol checkSolver(const Arguments& a)
{
    const Node* solver = a.self().value->node();
    const Operator* definition = solver ? findOperator(solver->op()) : nullptr;
    if (definition && definition->outputs.back().name == "info")
        checked(a.self());
    else
        raiseWhere(a, a("ne", {a.self(), 0}), Symbol::ofString("the matrix is singular, or has no Cholesky factor"));
    return {};
}

/// x @ a = b is a.T @ x.T = b.T, so with `left` false, right sides and solutions are transposed.
Symbol asLeftSide(const Arguments& a, const Symbol& x)
{
    return a.flag("left") ? x : a("mT", {x});
}

Symbols solvedSystem(const Arguments& a, int count)
{
    const std::vector<Facts> facts{{anyDType({a["A"], a["B"]})}, factsOfInfo(a["A"])};
    return resultsOf(a, "solve", {asLeftSide(a, a["A"]), asLeftSide(a, a["B"])}, {{"matrices", !a.flag("left")}},
                     ArrayRef(facts).slice(0, count));
}

Symbol solvedWithInfo(const Arguments& a)
{
    const Symbols results = checkedOnRequest(a, solvedSystem(a, 2)).items;
    return tupleOf({asLeftSide(a, results[0]), results[1]});
}

Symbol solvedTriangle(const Emitter& emit, const Symbol& matrix, const Symbol& sides, bool isUpper,
                      bool hasUnitDiagonal)
{
    const auto rank = matrix.rank && sides.rank ? std::max(matrix.rank, sides.rank) : std::nullopt;
    return emit.make("triangular_solve", {matrix, sides}, {anyDType({matrix, sides}), rank},
                     {{"upper", isUpper}, {"unit_diagonal", hasUnitDiagonal}});
}

/// The old form, which also gives a copy of the matrix for each system.
Symbol solvedTriangleAndCopy(const Arguments& a)
{
    const bool transposes = a.flag("transpose");
    const Symbol solution = solvedTriangle(a, transposes ? a("mT", {a["A"]}) : a["A"], a.self(),
                                           a.flag("upper") != transposes, a.flag("unitriangular"));
    const Symbol sizes = a("add", {a("slice", {a("size", {solution}), 0, -2}), Dims{-1, -1}});
    return tupleOf({solution, a("clone", {a("expand", {a["A"], sizes})})});
}

Symbol solvedByCholesky(const Arguments& a)
{
    const Symbol flipped = a("mT", {a["input2"]});
    const bool isUpper = a.flag("upper");
    const Symbol half = solvedTriangle(a, isUpper ? flipped : a["input2"], a.self(), false, false);
    return solvedTriangle(a, isUpper ? a["input2"] : flipped, half, true, false);
}

Symbol solvedByLu(const Arguments& a)
{
    const Symbol solution =
        a.make("lu_solve", {a["LU"], a["pivots"], asLeftSide(a, a["B"])}, {anyDType({a["LU"], a["B"]})},
               {{"transposed", a.flag("adjoint") == a.flag("left")}});
    return asLeftSide(a, solution);
}

Symbols luWithInfo(const Arguments& a)
{
    if (!a.flag("pivot"))
        a.refuseValueOf("pivot");
    return resultsOf(a, "lu", {a.self()}, {},
                     {factsOf(a.self()), {DType::Int32, rankPlus(a.self(), -1)}, factsOfInfo(a.self())});
}

Symbol unpackedLu(const Arguments& a)
{
    const Facts facts = factsOf(a.self());
    Symbols parts = resultsOf(a, "lu_unpack", {a.self(), a.at(1)}, {}, {facts, facts, facts});
    if (!a.flag("unpack_pivots"))
        parts[0] = emptyResult(a, a.self());
    if (!a.flag("unpack_data"))
        parts[1] = parts[2] = emptyResult(a, a.self());
    return Symbol::ofTuple(parts);
}

Symbols signAndLogDeterminant(const Arguments& a)
{
    return resultsOf(a, "log_determinant", {a.self()}, {}, {factsWithout(a.self(), 2), factsWithout(a.self(), 2)});
}

Symbol matrixPower(const Arguments& a)
{
    const std::int64_t exponent = a.integer("n");
    Symbol square = exponent < 0 ? a("inverse", {a.self()}) : a.self();
    std::optional<Symbol> result;
    for (std::int64_t bits = exponent; bits != 0; bits /= 2) {
        if (bits % 2 != 0)
            result = result ? a("matmul", {*result, square}) : square;
        if (bits / 2 != 0)
            square = a("matmul", {square, square});
    }
    return result ? *result : a("copy", {a.self(), a("eye", {a("size", {a.self(), -1})})});
}

Symbol tensorInverse(const Arguments& a)
{
    const std::int64_t split = a.integer("ind");
    const Symbol sizes = a("size", {a.self()});
    const Symbol matrix = a("flatten", {a("flatten", {a.self(), 0, split - 1}), 1});
    return a("reshape",
             {a("inverse", {matrix}), a("add", {a("slice", {sizes, split}), a("slice", {sizes, 0, split})})});
}

Symbol tensorSolution(const Arguments& a)
{
    const Dims moved = a.has("dims") ? a.integers("dims") : Dims();
    Dims ends(moved.size());
    std::iota(ends.begin(), ends.end(), -std::ssize(ends));
    const Symbol tensor = moved.empty() ? a.self() : a("movedim", {a.self(), moved, ends});
    const Symbol count = a("numel", {a["other"]});
    const Symbol solution =
        a("linalg_solve", {a("reshape", {tensor, listOf({count, count})}), a("flatten", {a["other"]})});
    return a("reshape", {solution, a("slice", {a("size", {tensor}), a("dim", {a["other"]})})});
}

void addSystems(Table& table)
{
    table.add("linalg_solve", "A:t B:t left=True",
              [](const Arguments& a) { return asLeftSide(a, checked(solvedSystem(a, 1).front())); });
    table.add("linalg_solve_ex", "A:t B:t left=True check_errors=False", solvedWithInfo);
    table.add("_linalg_solve_ex", "A:t B:t left=True check_errors=False", [](const Arguments& a) {
        const Symbols solved = solvedWithInfo(a).items;
        const Symbols factors = a("linalg_lu_factor_ex", {a("detach", {a["A"]})}).items;
        return tupleOf({solved[0], factors[0], factors[1], solved[1]});
    });
    table.add("linalg_solve_triangular", "self B:t upper left=True unitriangular=False", [](const Arguments& a) {
        return asLeftSide(a, solvedTriangle(a, asLeftSide(a, a.self()), asLeftSide(a, a["B"]),
                                            a.flag("upper") == a.flag("left"), a.flag("unitriangular")));
    });
    table.add("triangular_solve", "self A:t upper=True transpose=False unitriangular=False", solvedTriangleAndCopy);
    table.add("linalg_tensorsolve", "self other:t dims:l=None", tensorSolution);
    table.add("linalg_tensorinv", "self ind=2", tensorInverse);
    table.add("linalg_inv_ex", "A:t check_errors=False", [](const Arguments& a) {
        return checkedOnRequest(a, resultsOf(a, "inverse", {a.self()}, {}, {factsOf(a.self()), factsOfInfo(a.self())}));
    });
    table.add("_linalg_check_errors", "info:t (api_name) (is_matrix)", checkSolver);
}

void addFactors(Table& table)
{
    table.add("linalg_cholesky", "self upper=False",
              [](const Arguments& a) { return checked(a.same("cholesky", {a.self()}, {{"upper", a.flag("upper")}})); });
    table.add("linalg_cholesky_ex", "self upper=False check_errors=False", [](const Arguments& a) {
        return checkedOnRequest(a, resultsOf(a, "cholesky", {a.self()}, {{"upper", a.flag("upper")}},
                                             {factsOf(a.self()), factsOfInfo(a.self())}));
    });
    table.add("cholesky_solve", "self input2:t upper=False", solvedByCholesky);
    table.add("cholesky_inverse", "self upper=False",
              [](const Arguments& a) { return a.same("cholesky_inverse", {a.self()}, {{"upper", a.flag("upper")}}); });

    const auto luOnRequest = [](const Arguments& a) { return checkedOnRequest(a, luWithInfo(a)); };
    table.add("linalg_lu_factor_ex", "A:t pivot=True check_errors=False", luOnRequest);
    table.add("_lu_with_info", "self pivot=True (check_errors=True)",
              [](const Arguments& a) { return Symbol::ofTuple(luWithInfo(a)); });
    table.add("linalg_lu_factor", "A:t pivot=True", [](const Arguments& a) {
        const Symbols results = luWithInfo(a);
        return tupleOf({checked(results[0]), results[1]});
    });
    table.add("linalg_lu", "A:t pivot=True", [](const Arguments& a) {
        const Symbols results = luWithInfo(a);
        return a("lu_unpack", {results[0], results[1]});
    });
    table.add("lu_unpack", "LU_data:t LU_pivots:t unpack_data=True unpack_pivots=True", unpackedLu);
    table.add("linalg_lu_solve", "LU:t pivots:t B:t left=True adjoint=False", solvedByLu);
    table.add("lu_solve", "self LU_data:t LU_pivots:t",
              [](const Arguments& a) { return a("linalg_lu_solve", {a["LU_data"], a["LU_pivots"], a.self()}); });
}

} // namespace

Symbols resultsOf(const Emitter& emit, std::string_view op, Operands inputs, Attributes attributes,
                  ArrayRef<Facts> facts)
{
    const Node* node = emit.append(op, inputs, std::move(attributes), countOf(facts));
    Symbols results;
    for (const auto& [dtype, rank] : facts)
        results.push_back(Symbol::ofTensor(node->output(countOf(results)), dtype, rank));
    return results;
}

Facts factsWithout(const Symbol& matrices, int fewer)
{
    return {matrices.dtype, rankPlus(matrices, -fewer)};
}

Symbol emptyResult(const Emitter& emit, const Symbol& like)
{
    return emit("new_zeros", {like, Dims{0}});
}

void addSolvers(Table& table)
{
    addSystems(table);
    addFactors(table);
    for (const auto& [prefix, signature] : {std::pair("", "self"), {"linalg_", "A:t"}}) {
        const std::string start = prefix;
        table.add(start.empty() ? "inverse" : "linalg_inv", signature,
                  [](const Arguments& a) { return checked(a.same("inverse", {a.self()})); });
        table.add(start + "slogdet", signature,
                  [](const Arguments& a) { return Symbol::ofTuple(signAndLogDeterminant(a)); });
        table.add(start + "det", signature, [](const Arguments& a) {
            return a.make("det", {a.self()}, factsWithout(a.self(), 2), {{conventionAttribute, pyTorchConvention}});
        });
        table.add(start + "matrix_power", "self n", matrixPower);
    }
    // The factors that PyTorch saves for these gradients depend on the operand's strides, and are left out.
    table.add("_linalg_det", "A:t", [](const Arguments& a) { return tupleOf({a("det", {a.self()}), none, none}); });
    table.add("_linalg_slogdet", "A:t", [](const Arguments& a) {
        const Symbols parts = signAndLogDeterminant(a);
        return tupleOf({parts[0], parts[1], none, none});
    });
    table.add("logdet", "self", [](const Arguments& a) {
        const Symbols parts = signAndLogDeterminant(a);
        return a("add", {a("log", {parts[0]}), parts[1]});
    });
}

} // namespace backstep::aten
