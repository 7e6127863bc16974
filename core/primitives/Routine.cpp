#include "core/primitives/Routine.h"

#include "core/primitives/Trace.h"

#include <cassert>

namespace backstep {

std::string_view Routine::name() const
{
    switch (kind) {
    case Kind::Lu: return "lu";
    case Kind::RowOrder: return "row_order";
    case Kind::TriangularSolve: return "triangular_solve";
    case Kind::Cholesky: return "cholesky";
    case Kind::Qr: return "qr";
    case Kind::Svd: return "svd";
    case Kind::SymmetricEigen: return "eigh";
    case Kind::GeneralEigen: return "eig";
    case Kind::MatrixExponential: return "matrix_exp";
    case Kind::Sort: return "sort";
    case Kind::Fourier: return "fft";
    }
    return {};
}

std::int64_t Routine::resultLength() const
{
    std::int64_t length = 0;
    for (const Dims& sizes : results)
        length += elementCount(sizes);
    return length;
}

Dims Routine::fingerprint() const
{
    Dims key{static_cast<int>(kind), countOf(results)};
    for (const std::vector<Dims>* shapes : {&operands, &results}) {
        for (const Dims& sizes : *shapes) {
            key.push_back(countOf(sizes));
            key.insert(key.end(), sizes.begin(), sizes.end());
        }
    }
    key.insert(key.end(), options.begin(), options.end());
    return key;
}

} // namespace backstep

namespace backstep::prim {

std::vector<Expr> callRoutine(Routine routine, ArrayRef<Expr> operands, DType dtype)
{
    assert(operands.size() == routine.operands.size());
    Dims batch;
    for (std::size_t position = 0; position < operands.size(); ++position) {
        const DimsRef sizes = operands[position].sizes();
        batch = broadcastSizes(batch, sizes.slice(0, sizes.size() - routine.operands[position].size()));
    }
    const auto batchOf = [&](DimsRef entry) {
        Dims sizes = batch;
        sizes.insert(sizes.end(), entry.begin(), entry.end());
        return sizes;
    };

    Instruction call{.primitive = Primitive::Library, .dtype = dtype, .sizes = batchOf({routine.resultLength()})};
    for (std::size_t position = 0; position < operands.size(); ++position)
        call.operands.push_back(broadcast(detach(operands[position]), batchOf(routine.operands[position])).id());
    const std::vector<Dims> shapes = routine.results;
    call.routine = std::make_shared<const Routine>(std::move(routine));
    const Expr rows = operands.front().trace().add(std::move(call));

    std::vector<Expr> results;
    std::int64_t start = 0;
    for (const Dims& sizes : shapes) {
        results.push_back(reshape(slice(rows, -1, start, elementCount(sizes)), batchOf(sizes)));
        start += elementCount(sizes);
    }
    return results;
}

std::vector<Expr> withGradients(ArrayRef<Expr> results, ArrayRef<Expr> operands, const SharedGradientRule& rule)
{
    // The rules run later, when this holds all the results.
    const auto all = std::make_shared<std::vector<Expr>>();
    for (int position = 0; position < countOf(results); ++position) {
        all->push_back(withGradient(results[position], operands, [rule, all, position](Expr gradient, Expr) {
            return rule(position, gradient, *all);
        }));
    }
    return *all;
}

} // namespace backstep::prim
