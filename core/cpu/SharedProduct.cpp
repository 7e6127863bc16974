#include "core/cpu/SharedProduct.h"

#include <tuple>

namespace backstep::cpu {
namespace {

template <typename T>
Matrix<T> scaledCopy(const Matrix<T>& matrix, std::int64_t rows, std::int64_t columns, T factor, std::vector<T>& copy)
{
    if (matrix.columnStride != 1 && matrix.rowStride == 1)
        return scaledCopy(matrix.transposed(), columns, rows, factor, copy).transposed();
    copy.resize(rows * columns);
    for (std::int64_t row = 0; row < rows; ++row) {
        for (std::int64_t column = 0; column < columns; ++column)
            copy[row * columns + column] = factor * matrix.at(row, column);
    }
    return {copy.data(), columns, 1};
}

} // namespace

template <typename T>
void addProduct(Product<T> product, T factor, Workers* workers)
{
    const auto [m, n, k] = std::tuple(product.m, product.n, product.k);
    if (m == 0 || n == 0 || k == 0)
        return;
    std::vector<T> scaled;
    if (factor != 1 && m <= n)
        product.left = scaledCopy(product.left, m, k, factor, scaled);
    else if (factor != 1)
        product.right = scaledCopy(product.right, k, n, factor, scaled);
    product.addsToResult = true;

    const int parts = workers ? partsForProducts(static_cast<double>(m * n) * static_cast<double>(k), *workers) : 1;
    const auto multiplyPart = [&](int part, int /*worker*/) {
        if (const Product<T> share = partOfProduct(product, part, parts); share.m > 0 && share.n > 0)
            multiplyExactly(share);
    };
    if (parts == 1)
        multiplyPart(0, 0);
    else
        workers->run(parts, multiplyPart);
}

template void addProduct(Product<float>, float, Workers*);
template void addProduct(Product<double>, double, Workers*);

} // namespace backstep::cpu
