#pragma once

#include "core/train/replicas/DistributedBuffer.h"
#include "core/train/replicas/IndexSpace.h"

namespace backstep {

/// How the replicas share one launch of a kernel. It is worked out from sizes, strides and offsets alone, and each
/// replica gets all that its part reads. So every division gives the right result; a poor one only costs time.
struct Division {
    /// The axis that is divided. With none, every replica does all positions: of the whole buffers, or of its terms.
    std::optional<int> axis;
    /// Along it, each of `rows` rows has `rowLength` positions in turn, perhaps many times over.
    std::int64_t rowLength = 1;
    std::int64_t rows = 1;
    /// By binding.
    std::vector<Distribution> distributions;

    /// Whether all replicas compute the same.
    bool isRepeated() const { return !axis && distributions.back().kind == Distribution::Kind::Whole; }
    /// These three are for the replica with that share of the rows.
    AxisPart partOf(Replicas::Share share) const;
    IndexSpace localSpace(IndexSpace space, Replicas::Share share) const;
    std::int64_t localOffset(const IndexSpace& space, int binding, std::int64_t offset, Replicas::Share share) const;

    bool operator==(const Division&) const = default;
};

/// Along the rows of a binding that is split, where the kernel allows. A binding is a `DistributedBuffer`, or on the
/// host.
Division divide(const IndexSpace& space, std::span<const Binding> bindings);

} // namespace backstep
