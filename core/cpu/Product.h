#pragma once

#include "core/cpu/Arithmetic.h"

#include <algorithm>
#include <cstdint>
#include <limits>

namespace backstep::cpu {

template <typename T>
struct Matrix {
    const T* data = nullptr;
    std::int64_t rowStride = 0;
    std::int64_t columnStride = 0;

    const T& at(std::int64_t row, std::int64_t column) const { return data[row * rowStride + column * columnStride]; }
    Matrix from(std::int64_t row, std::int64_t column) const { return {&at(row, column), rowStride, columnStride}; }
    Matrix transposed() const { return {data, columnStride, rowStride}; }
};

/// [m, k] times [k, n] into rows of a result. No size is zero.
template <typename T>
struct Product {
    /// Columns may be split off at multiples of this.
    static constexpr std::int64_t columnUnit = 32;

    Matrix<T> left;
    Matrix<T> right;
    T* result = nullptr;
    std::int64_t m = 0;
    std::int64_t n = 0;
    std::int64_t k = 0;
    std::int64_t resultStride = 0;
    /// Whether `right` lies in panels, as `packRight` leaves it. Its strides then lead to the start of a panel's row.
    bool isPacked = false;
    /// Whether each element's chain starts from what the result holds, and not from 0.
    bool addsToResult = false;

    Product rows(std::int64_t first, std::int64_t count) const
    {
        return {left.from(first, 0), right, result + first * resultStride, count, n, k, resultStride, isPacked,
                addsToResult};
    }
    Product columns(std::int64_t first, std::int64_t count) const
    {
        return {left, right.from(0, first), result + first, m, count, k, resultStride, isPacked, addsToResult};
    }
    Product terms(std::int64_t first, std::int64_t count) const
    {
        return {left.from(0, first), right.from(first, 0), result, m, n, count, resultStride, isPacked, addsToResult};
    }
};

/// Each element is one chain of fused multiply-adds over ascending k, whatever the strides and sizes.
void multiplyExactly(const Product<float>& product);
void multiplyExactly(const Product<double>& product);

template <typename T>
std::int64_t packedCount(const Product<T>& product)
{
    return product.k * (product.n + Product<T>::columnUnit);
}

/// The same product, with its right operand copied to `packed` in the order in which it is read.
Product<float> packRight(const Product<float>& product, float* packed);
Product<double> packRight(const Product<double>& product, double* packed);

/// For integers, and for floats on a processor without fused multiply-add.
template <typename T>
void multiplyPlainly(const Product<T>& product)
{
    for (std::int64_t i = 0; i < product.m; ++i) {
        T* row = product.result + i * product.resultStride;
        std::fill_n(row, product.addsToResult ? 0 : product.n, T{});
        for (std::int64_t p = 0; p < product.k; ++p) {
            const T factor = product.left.at(i, p);
            for (std::int64_t j = 0; j < product.n; ++j)
                row[j] = add(row[j], multiply(factor, product.right.at(p, j)));
        }
        if constexpr (std::is_floating_point_v<T>)
            std::replace_if(
                row, row + product.n, [](T x) { return std::isnan(x); }, std::numeric_limits<T>::quiet_NaN());
    }
}

} // namespace backstep::cpu
