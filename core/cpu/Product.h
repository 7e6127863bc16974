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

/// [m, k] times [k, n] into a row-major result. No size is zero.
template <typename T>
struct Product {
    Matrix<T> left;
    Matrix<T> right;
    T* result = nullptr;
    std::int64_t m = 0;
    std::int64_t n = 0;
    std::int64_t k = 0;
};

/// Each element is one chain of fused multiply-adds over ascending k, whatever the strides and sizes.
void multiplyExactly(const Product<float>& product);
void multiplyExactly(const Product<double>& product);

/// For integers, and for floats on a processor without fused multiply-add.
template <typename T>
void multiplyPlainly(const Product<T>& product)
{
    for (std::int64_t i = 0; i < product.m; ++i) {
        T* row = product.result + i * product.n;
        std::fill_n(row, product.n, T{});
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
