#pragma once

#include "core/cpu/SharedProduct.h"
#include "core/cpu/routines/Routines.h"

#define EIGEN_MPL2_ONLY
#define EIGEN_NO_DEBUG
#define EIGEN_DONT_PARALLELIZE
#include <Eigen/Core>

#include <concepts>

/// Eigen, as the routines use it. It is compiled for the oldest processors, so its matrix products, which are most of
/// the work on a large matrix, are replaced by the device's own, as Eigen itself replaces them by a BLAS.
namespace backstep::cpu {

template <typename T>
using RowMajorMatrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <typename T>
Eigen::Map<const RowMajorMatrix<T>> matrixOperand(const Entry& entry, const Routine& routine, int position)
{
    return {entry.operand<T>(position), routine.operands[position][0], routine.operands[position][1]};
}

/// The threads that may share the products of the entry which this thread is computing.
inline thread_local Workers* productWorkers = nullptr;

template <typename T>
Matrix<T> stridedMatrix(const T* data, std::int64_t stride, int order)
{
    return order == Eigen::RowMajor ? Matrix<T>{data, stride, 1} : Matrix<T>{data, 1, stride};
}

} // namespace backstep::cpu

// NOLINTBEGIN(readability-identifier-naming): the names and the parameters are Eigen's.
namespace Eigen::internal {

/// Eigen brings every large product to this form, which adds to a column-major result.
template <std::floating_point T, int LeftOrder, bool ConjugatesLeft, int RightOrder, bool ConjugatesRight>
struct general_matrix_matrix_product<Index, T, LeftOrder, ConjugatesLeft, T, RightOrder, ConjugatesRight, ColMajor, 1> {
    using Traits = gebp_traits<T, T>;

    static void run(Index m, Index n, Index k, const T* left, Index leftStride, const T* right, Index rightStride,
                    T* result, Index /*resultStep*/, Index resultStride, T factor, level3_blocking<T, T>& /*blocking*/,
                    GemmParallelInfo<Index>* /*threads*/ = nullptr)
    {
        using namespace backstep::cpu;
        addProduct<T>({stridedMatrix(right, rightStride, RightOrder).transposed(),
                       stridedMatrix(left, leftStride, LeftOrder).transposed(), result, n, m, k, resultStride},
                      factor, productWorkers);
    }
};

/// Blocks of reflectors are applied as products with a triangle, which is here filled up with zeros.
template <std::floating_point T, int Mode, int LeftOrder, bool ConjugatesLeft, int RightOrder, bool ConjugatesRight>
struct product_triangular_matrix_matrix<T, Index, Mode, true, LeftOrder, ConjugatesLeft, RightOrder, ConjugatesRight,
                                        ColMajor, 1, Specialized> {
    static void run(Index m, Index n, Index k, const T* left, Index leftStride, const T* right, Index rightStride,
                    T* result, Index resultStep, Index resultStride, T factor, level3_blocking<T, T>& blocking)
    {
        using Stored = Map<const Matrix<T, Dynamic, Dynamic, LeftOrder>, 0, OuterStride<>>;
        const MatrixX<T> filled = Stored(left, m, k, OuterStride<>(leftStride)).template triangularView<Mode>();
        general_matrix_matrix_product<Index, T, ColMajor, false, T, RightOrder, false, ColMajor, 1>::run(
            m, n, k, filled.data(), m, right, rightStride, result, resultStep, resultStride, factor, blocking);
    }
};

/// A product with a vector waits for memory, so Eigen's own is fast enough, once threads share its rows. They are cut
/// where Eigen's own groups of rows end, so no element depends on the cut.
template <typename T, typename Left, int Order, typename Right>
struct SharedVectorProduct {
    static void run(Index rows, Index columns, const Left& left, const Right& right, T* result, Index resultStep,
                    T factor)
    {
        using namespace backstep::cpu;
        using Own = general_matrix_vector_product<Index, T, Left, Order, false, T, Right, false, BuiltIn>;
        constexpr std::int64_t rowUnit = 64;
        constexpr double costOfLoad = 8;
        const int parts =
            productWorkers ? partsForProducts(costOfLoad * static_cast<double>(rows * columns), *productWorkers) : 1;
        if (parts == 1) {
            Own::run(rows, columns, left, right, result, resultStep, factor);
            return;
        }
        productWorkers->run(parts, [&](int part, int /*worker*/) {
            if (const auto [first, count] = shareOf(rows, rowUnit, part, parts); count > 0)
                Own::run(count, columns, left.getSubMapper(first, 0), right, result + first * resultStep, resultStep,
                         factor);
        });
    }
};

template <std::floating_point T, typename Left, typename Right>
struct general_matrix_vector_product<Index, T, Left, ColMajor, false, T, Right, false, Specialized>
    : SharedVectorProduct<T, Left, ColMajor, Right> {};

template <std::floating_point T, typename Left, typename Right>
struct general_matrix_vector_product<Index, T, Left, RowMajor, false, T, Right, false, Specialized>
    : SharedVectorProduct<T, Left, RowMajor, Right> {};

} // namespace Eigen::internal
// NOLINTEND(readability-identifier-naming)
