#pragma once

#include "core/primitives/Expr.h"

namespace backstep {

/// Work that a library does on whole matrices or rows, once for each *entry* of a batch. To the trace, the scheduler
/// and the replicas all routines are alike, so a new one needs a kind here and a function in core/cpu/routines.
struct Routine {
    /// Each says what one entry reads, then what it gives. Below, k is the smaller of m and n.
    enum class Kind : std::uint8_t {
        /// [m, n]. Both factors in one [m, n], and the row that each of the [k] steps exchanged with its own. As in
        /// LAPACK, it goes on after a pivot of 0.
        Lu,
        /// Those [k] rows. The [m] rows in their final order, as int64.
        RowOrder,
        /// A triangle [n, n] and right sides [n, r]. The solutions [n, r]. Options: is upper, has a unit diagonal.
        TriangularSolve,
        /// The lower triangle of [n, n]. Its lower factor [n, n], which is NaN from the first column that has none.
        Cholesky,
        /// [m, n]. R above the reflectors in one [m, n] and their [k] factors, as LAPACK's `geqrf`, and columns of Q.
        Qr,
        /// [m, n]. The [k] singular values, descending, and then U and V transposed, if there are three results.
        Svd,
        /// The lower triangle of [n, n]. The [n] eigenvalues, ascending, and then the vectors, if there are two
        /// results.
        SymmetricEigen,
        /// [n, n]. The complex eigenvalues [n, 2] and vectors [n, n, 2], as pairs of parts.
        GeneralEigen,
        /// [n, n]. Its exponential [n, n].
        MatrixExponential,
        /// [n] of any dtype. The positions of the first few in order, as int64. The first of equals comes first, and
        /// NaN
        /// is above all numbers. Option: descends.
        Sort,
        /// [n, 2]. Its discrete Fourier transform [n, 2], which is not scaled. Options: n, is inverse, and has a real
        /// signal, which is then [n], and its spectrum [n / 2 + 1, 2].
        Fourier,
    };

    Kind kind = Kind::Lu;
    /// Of one entry, for each operand.
    std::vector<Dims> operands;
    /// Of one entry, for each result. They lie one after another, row-major, in one row of the primitive's result.
    std::vector<Dims> results;
    Dims options{};

    /// "cholesky"
    std::string_view name() const;
    /// The elements that one entry writes.
    std::int64_t resultLength() const;
    /// Equal for routines that compute the same.
    Dims fingerprint() const;
};

} // namespace backstep

namespace backstep::prim {

/// Applies `routine` to each entry. The axes of an operand before those of its entry are the batch, and broadcast.
/// All results have `dtype`, and no gradient.
std::vector<Expr> callRoutine(Routine routine, ArrayRef<Expr> operands, DType dtype);

/// Takes the gradient of the result at `position`, and gives its share of each operand's gradient, as a GradientRule.
using SharedGradientRule =
    std::function<std::vector<Expr>(int position, Expr gradient, const std::vector<Expr>& results)>;
/// `withGradient` for several results. The rule is asked only for those that have a gradient, and what it makes of
/// the results can be differentiated again.
std::vector<Expr> withGradients(ArrayRef<Expr> results, ArrayRef<Expr> operands, const SharedGradientRule& rule);

} // namespace backstep::prim
