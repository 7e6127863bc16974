#pragma once

#include "core/tensor/Summary.h"
#include "core/tensor/Tensor.h"

#include <map>

namespace backstep {

struct ChunkCopy;

/// One state of a large buffer that is written a slice at a time, as a tree over its chunks. A write replaces the nodes
/// above the chunks that it touches, so two states share a node only where they have the same elements, and what is
/// known of a node stays true. The buffer counts as a matrix, and a chunk is a range of its columns: `out[t]` is
/// written in a matrix of one row, and `out[:, t]` in one of many.
class Chunks {
public:
    /// In elements. A smaller buffer is cheap to read whole.
    static constexpr std::int64_t leastCount = 1 << 14;

    struct Range {
        std::int64_t first = 0;
        std::int64_t end = 0;

        std::int64_t size() const { return end - first; }
    };

    struct Node {
        Range columns;
        /// Null for a chunk.
        std::shared_ptr<Node> left;
        std::shared_ptr<Node> right;

        // What a `Summarizer` and a `Checkpoint` have made of these elements.
        std::optional<Summary> summary;
        bool isQueued = false;
        std::weak_ptr<const ChunkCopy> copy;
    };

    /// One node for a whole buffer that is not written.
    static Chunks uncut(std::int64_t count);

    /// Null until the first write.
    const std::shared_ptr<Node>& root() const { return m_root; }
    std::int64_t rows() const { return m_rows; }
    std::int64_t columns() const { return m_root->columns.end; }
    /// The columns of each chunk but the last.
    std::int64_t width() const { return m_width; }
    bool isCutLike(const Chunks& other) const;

    /// A view of some columns of the buffer of `tensor`.
    Tensor partOf(const Tensor& tensor, Range columns) const;
    /// From the first to the last column that may differ from an earlier state. Empty if that was cut otherwise.
    std::optional<Range> changedSince(const Chunks& earlier) const;

    /// The elements of `written`, from `offset` on, are about to change in a buffer of `count`.
    void noteWrite(std::int64_t count, const Layout& written, std::int64_t offset);

private:
    std::int64_t m_rows = 1;
    std::int64_t m_width = 0;
    std::shared_ptr<Node> m_root;
};

/// The same buffer, which must have no other holder, in the state `chunks`. From now on plans note their writes to it.
std::shared_ptr<Buffer> withChunks(std::shared_ptr<Buffer> buffer, Chunks chunks = {});
/// Null unless the buffer came from `withChunks`.
Chunks* chunksOf(const std::shared_ptr<Buffer>& buffer);

/// Whether it has each element of its buffer once, as a reshape or a transpose of a whole tensor does.
bool fillsBuffer(const Tensor& tensor);
/// Whether it is real and fills a large buffer, so that what is known of the buffer's chunks is known of it.
bool isLargeAndWhole(const Tensor& tensor);

/// The present state of any large buffer of a session. One that has never been written in place is a single chunk.
class BufferStates {
public:
    /// Of a tensor that `isLargeAndWhole`.
    Chunks of(const Tensor& tensor);

private:
    /// The first write in place gives a buffer another owner, so an entry never goes out of date.
    std::map<std::weak_ptr<Buffer>, Chunks, std::owner_less<>> m_unwritten;
    std::size_t m_sizeAfterSweep = 0;
};

} // namespace backstep
