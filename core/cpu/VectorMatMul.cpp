#include "core/cpu/HighwayTargets.h"
#include "core/cpu/Product.h"

#include <array>
#include <cstring>
#include <vector>

#include <hwy/cache_control.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/cpu/VectorMatMul.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace backstep::cpu::HWY_NAMESPACE {
namespace {

#if BACKSTEP_HAS_VECTORS

namespace hn = hwy::HWY_NAMESPACE;

template <typename T>
constexpr auto lanes = static_cast<std::int64_t>(hn::MaxLanes(hn::ScalableTag<T>()));
/// Six rows of two vectors, with their operands, fill AVX2's sixteen registers.
constexpr int blockRows = 6;
/// A panel of the right matrix this deep stays in the L1 cache, and a slab of the left one in the L2.
constexpr std::int64_t panelDepth = 256;
constexpr std::int64_t slabRows = 240;
constexpr std::int64_t farApart = 256;

/// A part of the result that fits in registers, and what is to be added to it.
template <typename T>
struct Block {
    Matrix<T> left;
    const T* right = nullptr;
    std::int64_t rightStride = 0;
    T* result = nullptr;
    std::int64_t resultStride = 0;
    std::int64_t depth = 0;
    /// Whether the result holds the sums over earlier k.
    bool resumes = false;
};

template <typename T, int Rows, int Vectors>
HWY_NOINLINE void multiplyBlock(const Block<T>& block)
{
    const hn::ScalableTag<T> tag;
    std::array<hn::Vec<decltype(tag)>, std::size_t{Rows} * Vectors> sums;
    T* const result = block.result;
    const std::int64_t resultStride = block.resultStride;
    HWY_UNROLL(16)
    for (int i = 0; i < Rows * Vectors; ++i) {
        const T* place = result + i / Vectors * resultStride + i % Vectors * lanes<T>;
        sums[i] = block.resumes ? hn::LoadU(tag, place) : hn::Zero(tag);
    }
    const T* left = block.left.data;
    const T* right = block.right;
    for (std::int64_t p = block.depth; p > 0; --p, left += block.left.columnStride, right += block.rightStride) {
        HWY_UNROLL(16)
        for (int i = 0; i < Rows * Vectors; ++i) {
            const auto factor = hn::Set(tag, left[i / Vectors * block.left.rowStride]);
            sums[i] = hn::MulAdd(factor, hn::LoadU(tag, right + i % Vectors * lanes<T>), sums[i]);
        }
    }
    // Which of two NaNs survives depends on the order of an instruction's operands, so all become one.
    const auto nan = hn::Set(tag, std::numeric_limits<T>::quiet_NaN());
    HWY_UNROLL(16)
    for (int i = 0; i < Rows * Vectors; ++i) {
        T* place = result + i / Vectors * resultStride + i % Vectors * lanes<T>;
        hn::StoreU(hn::IfThenElse(hn::IsNaN(sums[i]), nan, sums[i]), tag, place);
    }
}

template <typename T, int Rows, int Vectors>
HWY_INLINE void multiplyRows(const Block<T>& block, std::int64_t rows)
{
    if (rows == Rows)
        multiplyBlock<T, Rows, Vectors>(block);
    else if constexpr (Rows > 1)
        multiplyRows<T, Rows - 1, Vectors>(block, rows);
}

/// Turns four columns of floats, each contiguous, into four rows: as many such squares as a vector holds.
HWY_INLINE void transposeSquares(const Matrix<float>& source, float* target, std::int64_t targetStride)
{
    const hn::CappedTag<float, 8> tag;
    const hn::Repartition<std::uint64_t, decltype(tag)> pairs;
    const hn::Full128<float> square;
    const auto c0 = hn::LoadU(tag, &source.at(0, 0));
    const auto c1 = hn::LoadU(tag, &source.at(0, 1));
    const auto c2 = hn::LoadU(tag, &source.at(0, 2));
    const auto c3 = hn::LoadU(tag, &source.at(0, 3));
    const auto low01 = hn::BitCast(pairs, hn::InterleaveLower(tag, c0, c1));
    const auto low23 = hn::BitCast(pairs, hn::InterleaveLower(tag, c2, c3));
    const auto high01 = hn::BitCast(pairs, hn::InterleaveUpper(tag, c0, c1));
    const auto high23 = hn::BitCast(pairs, hn::InterleaveUpper(tag, c2, c3));
    const std::array rows{hn::InterleaveLower(pairs, low01, low23), hn::InterleaveUpper(pairs, low01, low23),
                          hn::InterleaveLower(pairs, high01, high23), hn::InterleaveUpper(pairs, high01, high23)};
    HWY_UNROLL(4)
    for (int i = 0; i < 4; ++i) {
        const auto row = hn::BitCast(tag, rows[i]);
#if HWY_MAX_BYTES > 16
        hn::StoreU(hn::LowerHalf(square, row), square, target + i * targetStride);
        hn::StoreU(hn::UpperHalf(square, row), square, target + (i + 4) * targetStride);
#else
        hn::StoreU(row, square, target + i * targetStride);
#endif
    }
}

/// Copies `depth` rows of `columns` elements into rows of `Width`, padded with zeros.
template <typename T, std::int64_t Width>
void pack(const Matrix<T> source, std::int64_t depth, std::int64_t columns, T* packed)
{
    const hn::ScalableTag<T> tag;
    if (columns < Width) {
        std::fill_n(packed, depth * Width, T{});
    } else if (source.columnStride == 1) {
        for (std::int64_t p = 0; p < depth; ++p) {
            for (std::int64_t j = 0; j < Width; j += lanes<T>)
                hn::StoreU(hn::LoadU(tag, source.data + p * source.rowStride + j), tag, packed + p * Width + j);
        }
        return;
    }
    std::int64_t packedDepth = 0;
    std::int64_t packedColumns = 0;
    if constexpr (std::is_same_v<T, float>) {
        constexpr std::int64_t step = std::min<std::int64_t>(lanes<float>, 8);
        packedDepth = depth / step * step;
        packedColumns = source.rowStride == 1 ? columns / 4 * 4 : 0;
        for (std::int64_t j = 0; j < packedColumns; j += 4) {
            for (std::int64_t p = 0; p < packedDepth; p += step)
                transposeSquares(source.from(p, j), packed + p * Width + j, Width);
        }
    }
    for (std::int64_t j = 0; j < columns; ++j) {
        for (std::int64_t p = j < packedColumns ? packedDepth : 0; p < depth; ++p)
            packed[p * Width + j] = source.at(p, j);
    }
}

/// Asks for the rows of the next panel, a few at a time, so that memory works while this one is multiplied.
template <typename T>
struct Lookahead {
    const T* next = nullptr;
    std::int64_t stride = 0;
    std::int64_t remaining = 0;
    std::int64_t perBlock = 0;

    void advance()
    {
        for (std::int64_t count = std::min(perBlock, remaining); count > 0; --count, --remaining, next += stride)
            hwy::Prefetch(next);
    }
};

/// Adds `part` to a panel of the result, at most `Vectors` wide. Blocks of `Rows` rows of the left operand lie
/// `blockStride` apart, if that is not 0.
template <typename T, int Rows, int Vectors>
void multiplyPanel(const Product<T>& part, bool resumes, std::int64_t blockStride = 0, Lookahead<T> ahead = {})
{
    constexpr std::int64_t width = Vectors * lanes<T>;
    const std::int64_t resultStride = part.resultStride;
    // Left uninitialised: clearing it would cost more than a small product
    alignas(64) std::array<T, panelDepth * width> packed;
    Block<T> block{part.left, part.right.data, part.right.rowStride, nullptr, resultStride, part.k, resumes};
    const bool isReused = part.m > std::int64_t{2} * Rows;
    if (!part.isPacked && (part.n < width || part.right.columnStride != 1 || isReused)) {
        pack<T, width>(part.right, part.k, part.n, packed.data());
        block.right = packed.data();
        block.rightStride = width;
    }
    for (std::int64_t row = 0; row < part.m;) {
        // Two blocks of four rows keep the processor busier than one of six and one of two.
        const std::int64_t left = part.m - row;
        const bool isHalved = blockStride == 0 && left > Rows && left < std::int64_t{2} * Rows;
        const std::int64_t rows = isHalved ? left / 2 : std::min<std::int64_t>(Rows, left);
        ahead.advance();
        T* result = part.result + row * resultStride;
        block.left.data = blockStride == 0 ? &part.left.at(row, 0) : part.left.data + row / Rows * blockStride;
        if (part.n == width) {
            block.result = result;
            multiplyRows<T, Rows, Vectors>(block, rows);
        } else {
            std::array<T, Rows * width> edge{};
            for (std::int64_t i = 0; resumes && i < rows; ++i)
                std::copy_n(result + i * resultStride, part.n, edge.data() + i * width);
            block.result = edge.data();
            block.resultStride = width;
            multiplyRows<T, Rows, Vectors>(block, rows);
            for (std::int64_t i = 0; i < rows; ++i)
                std::copy_n(edge.data() + i * width, part.n, result + i * resultStride);
        }
        row += rows;
    }
}

/// One or two rows need wider panels to keep enough additions in flight.
template <typename T>
void multiplyFewRows(const Product<T>& slab, bool resumes)
{
    for (std::int64_t column = 0, width = 0; column < slab.n; column += width) {
        const std::int64_t left = slab.n - column;
        if (slab.m == 1 && left >= 8 * lanes<T> && slab.right.columnStride == 1)
            multiplyPanel<T, 1, 8>(slab.columns(column, width = 8 * lanes<T>), resumes);
        else if (left >= 4 * lanes<T>)
            multiplyPanel<T, 2, 4>(slab.columns(column, width = 4 * lanes<T>), resumes);
        else
            multiplyPanel<T, blockRows, 2>(slab.columns(column, width = std::min(left, 2 * lanes<T>)), resumes);
    }
}

/// Read where it lies, a transposed operand would cost a cache line for every term.
template <typename T>
Matrix<T> packLeft(const Product<T>& slab)
{
    thread_local std::vector<T> packed(slabRows * panelDepth);
    for (std::int64_t p = 0; p < slab.k; ++p) {
        const T* source = &slab.left.at(0, p);
        T* target = packed.data() + p * blockRows;
        std::int64_t row = 0;
        for (; row + blockRows <= slab.m; row += blockRows)
            std::memcpy(target + row * slab.k, source + row, sizeof(T) * blockRows);
        std::copy(source + row, source + slab.m, target + row * slab.k);
    }
    return {packed.data(), 1, blockRows};
}

template <typename T>
void multiplySlab(Product<T> slab, bool resumes)
{
    constexpr std::int64_t width = 2 * lanes<T>;
    if (slab.m <= 2 && !slab.isPacked) {
        multiplyFewRows(slab, resumes);
        return;
    }
    const bool packsLeft = slab.left.rowStride == 1 && slab.left.columnStride > blockRows && slab.n > width;
    if (packsLeft)
        slab.left = packLeft(slab);
    // The processor's own prefetcher does not follow rows that lie far apart.
    const bool isScattered = !slab.isPacked && slab.right.columnStride == 1 && slab.right.rowStride >= farApart;
    for (std::int64_t column = 0; column < slab.n; column += width) {
        Lookahead<T> ahead;
        if (isScattered && column + 2 * width <= slab.n)
            ahead = {&slab.right.at(0, column + 2 * width - 1), slab.right.rowStride, slab.k,
                     slab.k * blockRows / slab.m + 1};
        multiplyPanel<T, blockRows, 2>(slab.columns(column, std::min(width, slab.n - column)), resumes,
                                       packsLeft ? blockRows * slab.k : 0, ahead);
    }
}

template <typename T>
void multiplyMatrices(const Product<T>& whole)
{
    const std::int64_t slabs = (whole.m + slabRows - 1) / slabRows;
    const std::int64_t height = ((whole.m + slabs - 1) / slabs + blockRows - 1) / blockRows * blockRows;
    for (std::int64_t row = 0; row < whole.m; row += height) {
        const Product<T> slab = whole.rows(row, std::min(height, whole.m - row));
        for (std::int64_t p = 0; p < whole.k; p += panelDepth)
            multiplySlab(slab.terms(p, std::min(panelDepth, whole.k - p)), p > 0 || whole.addsToResult);
    }
}

template <typename T>
Product<T> withPackedRight(Product<T> product, T* packed)
{
    constexpr std::int64_t width = 2 * lanes<T>;
    const Matrix<T> source = product.right;
    if (product.m <= 2) {
        for (std::int64_t p = 0; p < product.k; ++p) {
            for (std::int64_t j = 0; j < product.n; ++j)
                packed[p * product.n + j] = source.at(p, j);
        }
        product.right = {packed, product.n, 1};
        return product;
    }
    for (std::int64_t column = 0; column < product.n; column += width)
        pack<T, width>(source.from(0, column), product.k, std::min(width, product.n - column),
                       packed + column * product.k);
    product.right = {packed, width, product.k};
    product.isPacked = true;
    return product;
}

#else

template <typename T>
void multiplyMatrices(const Product<T>& product)
{
    multiplyPlainly(product);
}

template <typename T>
Product<T> withPackedRight(const Product<T>& product, T* /*packed*/)
{
    return product;
}

#endif

void multiplyFloats(const Product<float>& product)
{
    multiplyMatrices(product);
}

void multiplyDoubles(const Product<double>& product)
{
    multiplyMatrices(product);
}

Product<float> packFloats(const Product<float>& product, float* packed)
{
    return withPackedRight(product, packed);
}

Product<double> packDoubles(const Product<double>& product, double* packed)
{
    return withPackedRight(product, packed);
}

} // namespace
} // namespace backstep::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace backstep::cpu {

HWY_EXPORT(multiplyFloats);
HWY_EXPORT(multiplyDoubles);
HWY_EXPORT(packFloats);
HWY_EXPORT(packDoubles);

Product<float> packRight(const Product<float>& product, float* packed)
{
    return HWY_DYNAMIC_DISPATCH(packFloats)(product, packed);
}

Product<double> packRight(const Product<double>& product, double* packed)
{
    return HWY_DYNAMIC_DISPATCH(packDoubles)(product, packed);
}

void multiplyExactly(const Product<float>& product)
{
    HWY_DYNAMIC_DISPATCH(multiplyFloats)(product);
}

void multiplyExactly(const Product<double>& product)
{
    HWY_DYNAMIC_DISPATCH(multiplyDoubles)(product);
}

} // namespace backstep::cpu
#endif
