#pragma once

#include "core/tensor/Buffer.h"

#include <memory>
#include <span>

namespace backstep {

/// The processes of one job. Each is a rank, counted from 0. Every rank calls `sum` and `merge` in the same order, and
/// with the same sizes.
class Cluster {
public:
    virtual ~Cluster() = default;

    virtual int rank() const = 0;
    virtual int size() const = 0;
    /// Leaves every rank with the sums over all, in a host buffer of floats or integers.
    virtual void sum(Buffer& numbers) = 0;
    /// Leaves every rank with the bitwise "or" over all. So each gets what one has written where the others have zeros.
    virtual void merge(std::span<std::byte> bytes) = 0;
    /// For a rank that fails where the others cannot learn of it. Ends them all, and this one.
    virtual void abort(int status) = 0;
};

/// Null unless Open MPI's `mpirun` started this process. Only then is its library loaded. Fails if another launcher
/// started it as one of several, since each would train alone and write the same files.
std::unique_ptr<Cluster> joinMpiJob();

} // namespace backstep
