#pragma once

#include "core/train/Replica.h"
#include "core/train/replicas/DistributedDevice.h"

namespace backstep {

/// Differentiates a model on all replicas together, with the result that one would give. All of it is collective.
class ReplicaGroup {
public:
    /// As for a `Replica`.
    ReplicaGroup(std::shared_ptr<Replicas> replicas, const std::shared_ptr<const Program>& program,
                 const RunOptions& options, const NamedTensors& constants, std::vector<const Value*> fetched = {});

    void replaceConstants(const NamedTensors& tensors) { m_model.replaceConstants(tensors); }
    /// `batch` is on the host. The weights and the results are on the device of the first local replica. Under a
    /// cluster, an Error is one that every rank has met.
    Replica::Result run(const NamedTensors& weights, const NamedTensors& batch, std::uint64_t seed);
    /// For a step that is not finite: the replica in whose rows that begins, or -1 if it begins in what they share.
    int findBadReplica(const NamedTensors& weights, const NamedTensors& batch, std::uint64_t seed);
    /// Tries a step, and gives a notice if a node of it cannot be split by rows.
    std::optional<std::string> describeUnsplitWork(const NamedTensors& weights, const NamedTensors& batch,
                                                   std::uint64_t seed);

private:
    NamedTensors splitByRows(NamedTensors batch) const;
    void requireSameOnAllRanks(const NamedTensors& weights, const NamedTensors& batch);

    std::shared_ptr<Replicas> m_replicas;
    /// Null where there is only one replica.
    std::shared_ptr<DistributedDevice> m_device;
    Replica m_model;
    bool m_beganAlike = false;
};

} // namespace backstep
