#pragma once

#include <memory>
#include <span>

namespace backstep {

/// The processes of one job. Each is a rank, counted from 0.
class Cluster {
public:
    virtual ~Cluster() = default;

    virtual int rank() const = 0;
    virtual int size() const = 0;
    /// Leaves every rank with the sums over all. Every rank calls it, with as many numbers.
    virtual void sum(std::span<double> numbers) = 0;
    /// For a rank that fails where the others cannot learn of it through `sum`. Ends them all, and this one.
    virtual void abort(int status) = 0;
};

/// Null unless Open MPI's `mpirun` started this process. Only then is its library loaded.
std::unique_ptr<Cluster> joinMpiJob();

} // namespace backstep
