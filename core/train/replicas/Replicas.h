#pragma once

#include "core/base/Error.h"
#include "core/jit/Device.h"
#include "core/train/Cluster.h"

#include <map>

namespace backstep {

/// All elements of a buffer, in order.
Tensor elementsIn(const std::shared_ptr<Buffer>& buffer);

/// The replicas of this process, each on a device, and their place among those of a cluster. A *local* replica is
/// counted within the process. What is called *collective* here must be called by every rank, at the same point of the
/// same run.
class Replicas {
public:
    /// A replica's rows of a batch.
    struct Share {
        std::int64_t first = 0;
        std::int64_t count = 0;
    };

    /// What has been launched so far, which is the same on every rank.
    struct Tally {
        std::int64_t launches = 0;
        /// The elements and products of all kernels, and of those that every replica computed in full.
        double work = 0;
        double repeatedWork = 0;
        /// How often a kernel needed the rows of other replicas.
        std::int64_t gathers = 0;
    };

    /// A kernel for one replica's device, or for the host where that cannot do it.
    struct Compiled {
        std::unique_ptr<CompiledKernel> kernel;
        bool isForHost = false;
        int writtenCount = 0;
    };

    /// `cluster` may be null. All its ranks have as many replicas. Collective.
    Replicas(std::vector<std::shared_ptr<Device>> devices, Cluster* cluster);

    int localCount() const { return countOf(m_devices); }
    int totalCount() const { return localCount() * (m_cluster ? m_cluster->size() : 1); }
    /// The number of the first replica of this process.
    int first() const { return localCount() * (m_cluster ? m_cluster->rank() : 0); }
    Device& device(int local = 0) const { return *m_devices[local]; }
    const std::shared_ptr<Device>& firstDevice() const { return m_devices.front(); }
    /// The first local replica on the same device. It computes for them all what they would repeat.
    int leaderOf(int local) const { return m_leaders[local]; }
    /// "replica 2", "rank 1", or nothing where there is only one.
    std::string nameOf(int replica) const;
    /// The first shares are one longer where the rows do not divide evenly, and the last may be empty.
    Share shareOf(int local, std::int64_t rows) const;
    /// The least of any replica's device, so that all ranks keep the same history.
    std::size_t memoryBytes() const { return m_memoryBytes; }
    Tally& tally() { return m_tally; }

    Compiled compile(int local, const Kernel& kernel, Precision precision) const;
    /// A fault, such as a bad index, is kept for `checkFaults` where other ranks must learn of it too.
    void launch(int local, const Compiled& compiled, std::span<const Binding> bindings);
    /// A new buffer with the sum of `terms`, or zeros for none. Each is seen as `rows` runs of `length` elements, which
    /// begin `stride` apart.
    std::shared_ptr<Buffer> added(int local, DType dtype, const std::vector<Binding>& terms, std::int64_t rows,
                                  std::int64_t length, std::int64_t stride);

    // The rest is collective.
    /// Fails on every rank if any has met a fault.
    void checkFaults();
    /// Whether `says` is true on any rank.
    bool anyRank(bool says);
    /// Whether all ranks hold the same elements in these tensors, of the host or of their first device.
    bool areSameOnAllRanks(const NamedTensors& tensors);
    /// Leaves every rank with the bitwise "or" of the bytes of all.
    void merge(std::span<std::byte> bytes);
    /// The sum over the ranks of a buffer of the first local replica, on its device.
    std::shared_ptr<Buffer> summedOverRanks(std::shared_ptr<Buffer> own);
    /// Rank 0's bits of a host tensor. Devices may round differently, but all ranks must take the same branches.
    Tensor agreed(const Tensor& own);
    /// Throws a `std::runtime_error`, which no run tries to recover from, unless every rank has failed here too.
    void requireSharedFailure(const Error& error);

private:
    enum class Exchange : std::uint8_t { Faults, Vote, Merge, Sum, Failure };

    bool synchronize(Exchange exchange, std::size_t size, bool says, std::string_view context = {});
    void launchOnHost(int local, const Compiled& compiled, std::span<const Binding> bindings) const;
    template <typename Action>
    void noteFaultOf(int local, bool isItsOwn, Action action);

    std::vector<std::shared_ptr<Device>> m_devices;
    std::vector<int> m_leaders;
    Cluster* m_cluster;
    std::size_t m_memoryBytes = 0;
    Tally m_tally;
    /// The first since `checkFaults`.
    std::string m_fault;
    /// The kernels of `added`, by its arguments.
    std::map<Dims, Compiled> m_sums;
};

} // namespace backstep
