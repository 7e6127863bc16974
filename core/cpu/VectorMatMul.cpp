#include "core/cpu/HighwayTargets.h"
#include "core/cpu/Product.h"

#include <array>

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

/// Adds `part` to a panel of the result, at most `Vectors` wide, whose rows lie `resultStride` apart.
template <typename T, int Rows, int Vectors>
void multiplyPanel(const Product<T>& part, std::int64_t resultStride, bool resumes)
{
    constexpr std::int64_t width = Vectors * lanes<T>;
    // Left uninitialised: clearing it would cost more than a small product
    alignas(64) std::array<T, panelDepth * width> packed;
    Block<T> block{part.left, part.right.data, part.right.rowStride, nullptr, resultStride, part.k, resumes};
    const bool isReused = part.m > std::int64_t{2} * Rows;
    if (part.n < width || part.right.columnStride != 1 || isReused) {
        pack<T, width>(part.right, part.k, part.n, packed.data());
        block.right = packed.data();
        block.rightStride = width;
    }
    for (std::int64_t row = 0; row < part.m;) {
        // Two blocks of four rows keep the processor busier than one of six and one of two.
        const std::int64_t left = part.m - row;
        const std::int64_t rows =
            left > Rows && left < std::int64_t{2} * Rows ? left / 2 : std::min<std::int64_t>(Rows, left);
        T* result = part.result + row * resultStride;
        block.left = part.left.from(row, 0);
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

template <typename T>
void multiplySlab(Product<T> slab, bool resumes)
{
    const std::int64_t n = slab.n;
    for (std::int64_t column = 0; column < n; column += slab.n) {
        // A single row needs a wider panel to keep enough additions in flight.
        const std::int64_t left = n - column;
        if (slab.m == 1 && left >= 8 * lanes<T> && slab.right.columnStride == 1) {
            slab.n = 8 * lanes<T>;
            multiplyPanel<T, 1, 8>(slab, n, resumes);
        } else if (slab.m <= 2 && left >= 4 * lanes<T>) {
            slab.n = 4 * lanes<T>;
            multiplyPanel<T, 2, 4>(slab, n, resumes);
        } else {
            slab.n = std::min(left, 2 * lanes<T>);
            multiplyPanel<T, blockRows, 2>(slab, n, resumes);
        }
        slab.right.data += slab.n * slab.right.columnStride;
        slab.result += slab.n;
    }
}

template <typename T>
void multiplyMatrices(Product<T> whole)
{
    // Vectors run along the result's rows, and a column is the same memory as a row.
    if (whole.n == 1)
        whole = {whole.right.transposed(), whole.left.transposed(), whole.result, 1, whole.m, whole.k};
    for (std::int64_t row = 0; row < whole.m; row += slabRows) {
        for (std::int64_t p = 0; p < whole.k; p += panelDepth) {
            multiplySlab<T>({whole.left.from(row, p), whole.right.from(p, 0), whole.result + row * whole.n,
                             std::min(slabRows, whole.m - row), whole.n, std::min(panelDepth, whole.k - p)},
                            p > 0);
        }
    }
}

#else

template <typename T>
void multiplyMatrices(const Product<T>& product)
{
    multiplyPlainly(product);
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

} // namespace
} // namespace backstep::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace backstep::cpu {

HWY_EXPORT(multiplyFloats);
HWY_EXPORT(multiplyDoubles);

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
