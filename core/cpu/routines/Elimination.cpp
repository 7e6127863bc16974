// The routines that rest on Gaussian elimination. They compute in the operand's type, since whether a pivot is 0, or a
// matrix positive definite, depends on it.

#include "core/cpu/routines/Matrices.h"

#include <Eigen/Cholesky>
#include <Eigen/LU>
#include <unsupported/Eigen/MatrixFunctions>

#include <limits>
#include <numeric>

namespace backstep::cpu {
namespace {

template <typename T>
using MatrixPart = Eigen::Ref<RowMajorMatrix<T>>;
template <typename T>
using ConstantPart = Eigen::Ref<const RowMajorMatrix<T>>;

/// Substitution is left to narrow bands, and the rest is a product.
template <typename T>
void substitute(const ConstantPart<T>& triangle, MatrixPart<T> sides, bool isUpper, bool hasUnitDiagonal)
{
    constexpr Eigen::Index narrowBand = 16;
    const Eigen::Index size = triangle.rows();
    if (size > narrowBand) {
        const Eigen::Index early = size / 2;
        const Eigen::Index late = size - early;
        const Eigen::Index first = isUpper ? late : 0;
        const Eigen::Index second = isUpper ? 0 : early;
        substitute<T>(triangle.block(first, first, early, early), sides.middleRows(first, early), isUpper,
                      hasUnitDiagonal);
        addProduct<T>({{&triangle.coeffRef(second, first), triangle.outerStride(), 1},
                       {&sides(first, 0), sides.outerStride(), 1},
                       &sides(second, 0),
                       late,
                       sides.cols(),
                       early,
                       sides.outerStride()},
                      -1, productWorkers);
        substitute<T>(triangle.block(second, second, late, late), sides.middleRows(second, late), isUpper,
                      hasUnitDiagonal);
        return;
    }
    const auto rowAt = [&](Eigen::Index step) { return isUpper ? size - 1 - step : step; };
    for (Eigen::Index step = 0; step < size; ++step) {
        const Eigen::Index row = rowAt(step);
        for (Eigen::Index earlier = 0; earlier < step; ++earlier)
            sides.row(row) -= triangle(row, rowAt(earlier)) * sides.row(rowAt(earlier));
        if (!hasUnitDiagonal)
            sides.row(row) /= triangle(row, row);
    }
}

template <typename T>
void solveTriangle(const Routine& routine, const Entry& entry)
{
    const auto sides = matrixOperand<T>(entry, routine, 1);
    Eigen::Map<RowMajorMatrix<T>> solutions(entry.result<T>(), sides.rows(), sides.cols());
    solutions = sides;
    substitute<T>(matrixOperand<T>(entry, routine, 0), solutions, routine.options[0] != 0, routine.options[1] != 0);
}

/// Eigen's public LU takes only square matrices, and keeps its exchanges to itself.
template <typename T>
void factorLu(const Routine& routine, const Entry& entry)
{
    const auto matrix = matrixOperand<T>(entry, routine, 0);
    const Eigen::Index steps = std::min(matrix.rows(), matrix.cols());
    Eigen::Map<RowMajorMatrix<T>> factors(entry.result<T>(), matrix.rows(), matrix.cols());
    factors = matrix;
    thread_local std::vector<int> pivots;
    pivots.resize(steps);
    int exchangeCount = 0;
    Eigen::internal::partial_lu_impl<T, Eigen::RowMajor, int>::blocked_lu(matrix.rows(), steps, factors.data(),
                                                                          matrix.cols(), pivots.data(), exchangeCount);
    std::ranges::copy(pivots, factors.data() + factors.size());
    if (matrix.cols() == steps)
        return;
    auto rest = factors.rightCols(matrix.cols() - steps);
    for (Eigen::Index step = 0; step < steps; ++step)
        rest.row(step).swap(rest.row(pivots[step]));
    substitute<T>(factors.leftCols(steps), rest, false, true);
}

template <typename T>
void factorCholesky(const Routine& routine, const Entry& entry)
{
    const auto matrix = matrixOperand<T>(entry, routine, 0);
    const Eigen::Index size = matrix.rows();
    Eigen::Map<RowMajorMatrix<T>> stored(entry.result<T>(), size, size);
    stored = matrix;
    MatrixPart<T> factor = stored;
    if (const Eigen::Index failed = Eigen::internal::llt_inplace<T, Eigen::Lower>::blocked(factor); failed >= 0)
        factor.rightCols(size - failed).fill(std::numeric_limits<T>::quiet_NaN());
    factor.template triangularView<Eigen::StrictlyUpper>().setZero();
}

template <typename T>
void orderRows(const Routine& routine, const Entry& entry)
{
    const std::span order(entry.result<std::int64_t>(), routine.resultLength());
    std::iota(order.begin(), order.end(), 0);
    for (std::int64_t step = 0; step < routine.operands[0][0]; ++step) {
        if (const T pivot = entry.operand<T>(0)[step]; pivot >= 0 && pivot < static_cast<T>(order.size()))
            std::swap(order[step], order[static_cast<std::size_t>(pivot)]);
    }
}

/// A quotient of two polynomials, which is then squared many times, so float32 would lose too many digits.
template <typename T>
void exponentiate(const Routine& routine, const Entry& entry)
{
    const RowMajorMatrix<double> matrix = matrixOperand<T>(entry, routine, 0).template cast<double>();
    Eigen::Map<RowMajorMatrix<T>> result(entry.result<T>(), matrix.rows(), matrix.cols());
    if (!std::isfinite(matrix.lpNorm<1>())) {
        result.fill(std::numeric_limits<T>::quiet_NaN());
        return;
    }
    const RowMajorMatrix<double> exponential = matrix.exp();
    result = exponential.cast<T>();
}

template <typename T>
EntryFunction eliminationIn(const Routine& routine)
{
    return [&routine](const Entry& entry) {
        productWorkers = entry.workers;
        switch (routine.kind) {
        case Routine::Kind::Lu: factorLu<T>(routine, entry); break;
        case Routine::Kind::RowOrder: orderRows<T>(routine, entry); break;
        case Routine::Kind::Cholesky: factorCholesky<T>(routine, entry); break;
        case Routine::Kind::MatrixExponential: exponentiate<T>(routine, entry); break;
        default: solveTriangle<T>(routine, entry);
        }
    };
}

} // namespace

EntryFunction prepareElimination(const Routine& routine, DType dtype)
{
    return dtype == DType::Float32 ? eliminationIn<float>(routine) : eliminationIn<double>(routine);
}

} // namespace backstep::cpu
