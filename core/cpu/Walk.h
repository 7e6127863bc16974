#pragma once

#include "core/tensor/Layout.h"

#include <algorithm>

namespace backstep::cpu {

/// Consecutive positions in the row-major order of an index space.
struct Tile {
    std::int64_t start = 0;
    std::int64_t length = 0;
};

/// Long enough to hide the interpreter, and short enough for a formula's tiles to stay in the L1 cache.
constexpr std::int64_t tileLength = 1024;

template <typename Visit>
void forEachTile(Tile range, Visit visit)
{
    const std::int64_t end = range.start + range.length;
    for (std::int64_t start = range.start; start < end; start += tileLength)
        visit(Tile{start, std::min(tileLength, end - start)});
}

/// Where the elements of one operand lie, with axes merged wherever its strides allow.
/// Each operand merges on its own, so one awkward operand does not shorten the tiles of the others.
class Walk {
public:
    Walk(DType dtype, DimsRef sizes, DimsRef strides);

    std::int64_t elementBytes() const { return m_elementBytes; }
    /// Between the elements of a run.
    std::int64_t stride() const { return m_inner.stride; }
    std::int64_t runLength() const { return m_inner.size; }
    bool isOneRun() const { return m_middle.size == 1; }
    /// Whether one element stands for all.
    bool isUniform() const { return isOneRun() && m_inner.stride == 0; }

    /// Whether tiles that follow each other hold the same elements, as those of a short row that is broadcast do.
    bool repeatsEveryTile() const
    {
        return isUniform() || (m_outer.empty() && m_middle.stride == 0 && tileLength % m_inner.size == 0);
    }

    /// The tile's first element if the others follow it in memory, else null.
    template <typename Byte>
    Byte* find(Byte* data, Tile tile) const
    {
        if (m_inner.stride != 1)
            return nullptr;
        if (isOneRun())
            return data + tile.start * m_elementBytes;
        const std::int64_t column = tile.start % m_inner.size;
        if (column + tile.length > m_inner.size)
            return nullptr;
        return data + (rowOffset(tile.start / m_inner.size) + column) * m_elementBytes;
    }
    void read(const std::byte* data, Tile tile, std::byte* packed) const;
    void write(std::byte* data, Tile tile, const std::byte* packed) const;
    /// The tile's elements side by side: where they are, or else copied to `spare`.
    const std::byte* view(const std::byte* data, Tile tile, std::byte* spare) const;

    /// Calls `visit(offset, position in the tile, length)` for each evenly spaced run of the tile.
    template <typename Visit>
    void forEachRun(Tile tile, Visit visit) const
    {
        if (isOneRun()) {
            visit(tile.start * m_inner.stride, std::int64_t{0}, tile.length);
            return;
        }
        std::int64_t row = tile.start / m_inner.size;
        std::int64_t column = tile.start % m_inner.size;
        std::int64_t offset = rowOffset(row);
        std::int64_t rowsLeft = m_middle.size - row % m_middle.size;
        for (std::int64_t done = 0; done < tile.length; column = 0) {
            const std::int64_t length = std::min(m_inner.size - column, tile.length - done);
            visit(offset + column * m_inner.stride, done, length);
            done += length;
            offset += m_middle.stride;
            ++row;
            if (--rowsLeft == 0 && done < tile.length) {
                offset = rowOffset(row);
                rowsLeft = m_middle.size;
            }
        }
    }
    std::int64_t offsetOf(std::int64_t position) const
    {
        return position == 0 ? 0 : rowOffset(position / m_inner.size) + position % m_inner.size * m_inner.stride;
    }

private:
    struct Axis {
        std::int64_t size = 1;
        std::int64_t stride = 1;
    };

    std::int64_t rowOffset(std::int64_t row) const;

    std::int64_t m_elementBytes;
    Axis m_inner;
    Axis m_middle;
    /// Fastest first. Usually empty, so that making a walk allocates nothing.
    std::vector<Axis> m_outer;
};

} // namespace backstep::cpu
