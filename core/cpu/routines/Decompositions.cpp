// The routines that rest on reflections and rotations. Eigen is slow to compile, so they compute in float64,
// but for the SVD of a large matrix, which takes half the time in float32.

#include "core/cpu/routines/Matrices.h"

#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <Eigen/SVD>

#include <limits>

namespace {

/// As LAPACK does, this sets what is negligible in the bidiagonal to 0. For a matrix of low rank those elements fall
/// until they underflow, and Eigen 3.4.0 then gives wrong results, or reads outside its arrays.
template <typename T, typename Band>
void reduceToBidiagonal(Eigen::MatrixX<T>& matrix, Band& bidiagonal)
{
    auto band = bidiagonal.coeffs().array();
    band = 0;
    Eigen::internal::upperbidiagonalization_inplace_blocked(matrix, bidiagonal);
    band = (band.abs() < band.abs().maxCoeff() * std::numeric_limits<T>::epsilon() / 4).select(0, band);
}

} // namespace

template <>
auto Eigen::internal::UpperBidiagonalization<Eigen::MatrixXf>::compute(const MatrixXf& matrix)
    -> UpperBidiagonalization&
{
    reduceToBidiagonal(m_householder = matrix, m_bidiagonal);
    return *this;
}

template <>
auto Eigen::internal::UpperBidiagonalization<Eigen::MatrixXd>::compute(const MatrixXd& matrix)
    -> UpperBidiagonalization&
{
    reduceToBidiagonal(m_householder = matrix, m_bidiagonal);
    return *this;
}

namespace backstep::cpu {
namespace {

using Eigen::MatrixXd;
/// In the order of the routine's. None, if there is no answer.
template <typename T>
using Factors = std::vector<Eigen::MatrixX<T>>;

Factors<double> qrFactors(const Routine& routine, const MatrixXd& matrix)
{
    // Eigen sums squares as they are, so they must neither overflow nor underflow.
    int exponent = 0;
    std::frexp(matrix.size() == 0 ? 1 : matrix.cwiseAbs().maxCoeff(), &exponent);
    const double scale = std::ldexp(1, std::clamp(exponent, -1000, 1000));
    const Eigen::HouseholderQR<MatrixXd> qr(MatrixXd(matrix / scale));
    Factors<double> factors{qr.matrixQR(), qr.hCoeffs(), MatrixXd::Identity(matrix.rows(), routine.results[2][1])};
    factors[0].triangularView<Eigen::Upper>() *= scale;
    qr.householderQ().applyThisOnTheLeft(factors[2]);
    return factors;
}

template <typename T>
Factors<T> svdFactors(const Routine& routine, const Eigen::MatrixX<T>& matrix)
{
    using Dense = Eigen::MatrixX<T>;
    if (matrix.size() == 0)
        return {Dense(), Dense::Identity(matrix.rows(), routine.results[1][1]),
                Dense::Identity(routine.results[2][0], matrix.cols())};
    unsigned int wanted = 0;
    if (routine.results.size() > 1) {
        wanted |= routine.results[1][1] == matrix.rows() ? Eigen::ComputeFullU : Eigen::ComputeThinU;
        wanted |= routine.results[2][0] == matrix.cols() ? Eigen::ComputeFullV : Eigen::ComputeThinV;
    }
    const Eigen::BDCSVD<Dense> svd(matrix, wanted);
    if (svd.info() != Eigen::Success)
        return {};
    if (wanted == 0)
        return {svd.singularValues()};
    return {svd.singularValues(), svd.matrixU(), svd.matrixV().transpose()};
}

Factors<double> symmetricEigenFactors(const Routine& routine, const MatrixXd& matrix)
{
    if (!matrix.allFinite())
        return {};
    const bool wantsVectors = routine.results.size() > 1;
    const Eigen::SelfAdjointEigenSolver<MatrixXd> solver(matrix, wantsVectors ? Eigen::ComputeEigenvectors
                                                                              : Eigen::EigenvaluesOnly);
    if (solver.info() != Eigen::Success)
        return {};
    if (!wantsVectors)
        return {solver.eigenvalues()};
    return {solver.eigenvalues(), solver.eigenvectors()};
}

/// As in LAPACK, a complex vector is turned so that its largest element is real.
Factors<double> generalEigenFactors(const MatrixXd& matrix)
{
    if (!matrix.allFinite())
        return {};
    const Eigen::EigenSolver<MatrixXd> solver(matrix);
    if (solver.info() != Eigen::Success)
        return {};
    const Eigen::Index size = matrix.rows();
    const Eigen::MatrixXcd vectors = solver.eigenvectors();
    Factors<double> factors{MatrixXd(size, 2), MatrixXd(size, 2 * size)};
    for (Eigen::Index column = 0; column < size; ++column) {
        const std::complex<double> value = solver.eigenvalues()(column);
        factors[0](column, 0) = value.real();
        factors[0](column, 1) = value.imag();
        const std::span vector(&vectors(0, column), size);
        const auto largest = *std::ranges::max_element(vector, {}, [](auto element) { return std::norm(element); });
        const std::complex<double> turn = value.imag() == 0 ? 1 : std::conj(largest) / std::abs(largest);
        for (Eigen::Index row = 0; row < size; ++row) {
            factors[1](row, 2 * column) = (vector[row] * turn).real();
            factors[1](row, 2 * column + 1) = (vector[row] * turn).imag();
        }
    }
    return factors;
}

Factors<double> factorsOf(const Routine& routine, const MatrixXd& matrix)
{
    switch (routine.kind) {
    case Routine::Kind::Qr: return qrFactors(routine, matrix);
    case Routine::Kind::Svd: return svdFactors(routine, matrix);
    case Routine::Kind::GeneralEigen: return generalEigenFactors(matrix);
    default: return symmetricEigenFactors(routine, matrix.triangularView<Eigen::Lower>());
    }
}

template <typename T, typename Computed>
void storeFactors(const Routine& routine, const Factors<Computed>& factors, T* result)
{
    if (factors.empty())
        std::fill_n(result, routine.resultLength(), std::numeric_limits<T>::quiet_NaN());
    for (const Eigen::MatrixX<Computed>& factor : factors) {
        Eigen::Map<RowMajorMatrix<T>>(result, factor.rows(), factor.cols()) = factor.template cast<T>();
        result += factor.size();
    }
}

template <typename T>
void decompose(const Routine& routine, const Entry& entry)
{
    constexpr Eigen::Index largeSide = 256;
    productWorkers = entry.workers;
    const auto matrix = matrixOperand<T>(entry, routine, 0);
    if (routine.kind == Routine::Kind::Svd && std::min(matrix.rows(), matrix.cols()) >= largeSide)
        storeFactors(routine, svdFactors<T>(routine, matrix), entry.result<T>());
    else
        storeFactors(routine, factorsOf(routine, matrix.template cast<double>()), entry.result<T>());
}

} // namespace

EntryFunction prepareDecomposition(const Routine& routine, DType dtype)
{
    const auto compute = dtype == DType::Float32 ? decompose<float> : decompose<double>;
    return [&routine, compute](const Entry& entry) { compute(routine, entry); };
}

} // namespace backstep::cpu
