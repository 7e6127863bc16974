#pragma once

#include "core/jit/JitFunction.h"
#include "core/train/Cluster.h"
#include "core/train/Tree.h"

namespace backstep {

/// The replicas of this process, each on a device, and their place among those of a cluster.
class Replicas {
public:
    /// `cluster` may be null. All its ranks have as many replicas.
    Replicas(std::vector<std::shared_ptr<Device>> devices, Cluster* cluster);

    int localCount() const { return countOf(m_devices); }
    int totalCount() const { return localCount() * (m_cluster ? m_cluster->size() : 1); }
    /// The number of the first replica of this process.
    int first() const { return localCount() * (m_cluster ? m_cluster->rank() : 0); }
    const std::shared_ptr<Device>& device(int local = 0) const { return m_devices[local]; }
    /// "replica 2", "rank 1", or nothing where there is only one.
    std::string nameOf(int replica) const;

    /// Gives each tree, on its replica's device, `scale` times the sum of the float tensors of all replicas, added in
    /// their order. `extras` are summed over the ranks, unscaled, in the same all-reduce. Fails on a read-only tensor.
    void crossReplicaSum(std::vector<Tree>& trees, double scale, std::span<double> extras = {});

private:
    void sumOverRanks(std::vector<Tensor>& tensors, std::span<double> extras);

    std::vector<std::shared_ptr<Device>> m_devices;
    Cluster* m_cluster;
    /// By tensor.
    std::vector<JitFunction> m_sums;
};

} // namespace backstep
