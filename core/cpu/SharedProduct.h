#pragma once

#include "core/cpu/Product.h"
#include "core/cpu/Workers.h"

/// Matrix products among threads. An element is the same whoever computes it, so a result owes nothing to their number.
namespace backstep::cpu {

/// Into how many parts it is worth cutting this many multiplications.
inline int partsForProducts(double multiplications, const Workers& workers)
{
    // They take about as long as handing work to another thread is worth.
    constexpr double worthSharing = 250'000;
    return static_cast<int>(std::clamp<double>(multiplications / worthSharing, 1, workers.count()));
}

/// It may be empty.
template <typename T>
Product<T> partOfProduct(const Product<T>& whole, int part, int parts)
{
    constexpr std::int64_t rowUnit = 6;
    if (whole.m >= whole.n || whole.n < parts * Product<T>::columnUnit) {
        const Tile rows = shareOf(whole.m, rowUnit, part, parts);
        return whole.rows(rows.start, rows.length);
    }
    const Tile columns = shareOf(whole.n, Product<T>::columnUnit, part, parts);
    return whole.columns(columns.start, columns.length);
}

/// Adds `factor` times a product of floats to what its result holds. Any size may be zero, and `workers` may be null.
template <typename T>
void addProduct(Product<T> product, T factor, Workers* workers);

} // namespace backstep::cpu
