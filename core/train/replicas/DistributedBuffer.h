#pragma once

#include "core/train/replicas/Replicas.h"

namespace backstep {

/// Assigns each element of a buffer to a row of the batch: the one at `offset` is of row `offset / stride % rows`. That
/// covers every place of the batch's axis among the others, also where a reshape has merged them.
struct RowSplit {
    std::int64_t stride = 0;
    std::int64_t rows = 0;

    /// After this many elements the first row comes again.
    std::int64_t period() const { return stride * rows; }

    bool operator==(const RowSplit&) const = default;
};

/// How the replicas hold the elements of a buffer.
struct Distribution {
    enum class Kind : std::uint8_t {
        Whole, ///< Each has them all.
        Rows,  ///< Each has those of its own rows, in order and without gaps.
        Terms, ///< Each has a term, and the elements are the sums of those.
    };

    Kind kind = Kind::Whole;
    /// For Rows.
    RowSplit split;

    bool operator==(const Distribution&) const = default;
};

/// A buffer of a run over the whole batch, spread over the replicas. It converts itself to whatever distribution a
/// kernel asks for, which is collective, and keeps each until it is written.
class DistributedBuffer : public Buffer {
public:
    /// By local replica, on its device. In a whole buffer only a leader has one.
    using Parts = std::vector<std::shared_ptr<Buffer>>;

    /// Uninitialised.
    DistributedBuffer(std::shared_ptr<Replicas> replicas, DType dtype, std::int64_t count);
    /// Whole, from a buffer of the host or of the first local replica, which is never written to.
    DistributedBuffer(std::shared_ptr<Replicas> replicas, const std::shared_ptr<Buffer>& source);
    /// By rows, from a row-major host tensor whose first axis has them.
    DistributedBuffer(std::shared_ptr<Replicas> replicas, const Tensor& batch);

    /// Null unless it is at hand by rows.
    const RowSplit* split() const { return m_rows.empty() ? nullptr : &m_split; }
    /// Whether reading it whole would take a sum over the replicas.
    bool isOnlyTerms() const { return !m_terms.empty() && m_whole.empty(); }
    /// Whether that distribution would take the rows of other replicas.
    bool needsGather(const Distribution& wanted) const;

    const Parts& read(const Distribution& wanted);
    /// To be called before a kernel that writes it reads anything: copies what others hold too.
    void unshare();
    /// Forgets all other distributions. What is there is not converted if the kernel `overwritesAll`.
    const Parts& write(const Distribution& wanted, bool overwritesAll);

private:
    Parts& partsOf(Distribution::Kind kind);
    bool has(const Distribution& wanted);
    Parts allocated(const Distribution& wanted) const;
    Parts copiedToAll(const std::shared_ptr<Buffer>& source) const;
    std::shared_ptr<Buffer> gathered() const;
    std::shared_ptr<Buffer> summed() const;
    Parts cutIntoRows(RowSplit split);
    Parts asTerms();

    std::shared_ptr<Replicas> m_replicas;
    /// Each is empty, or holds the present elements.
    Parts m_whole;
    Parts m_rows;
    Parts m_terms;
    RowSplit m_split;
};

} // namespace backstep
