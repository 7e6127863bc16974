#pragma once

#include "core/train/replicas/DistributedKernel.h"

namespace backstep {

/// All replicas as one device. A model runs on it as on any other, over the whole batch, so that its shapes, branches,
/// random numbers and results are those of one replica. Only the kernels are divided, each along the rows of what it
/// reads. Every rank of a cluster makes the same run, and whatever launches or reads is collective.
class DistributedDevice : public Device {
public:
    explicit DistributedDevice(std::shared_ptr<Replicas> replicas) : m_replicas(std::move(replicas)) {}

    /// Gives each replica its share of the first axis of a host tensor.
    Tensor uploadRows(const Tensor& batch);
    /// The whole tensor, on the device of the first local replica. One that is not on this device comes back as it is.
    Tensor collect(const Tensor& tensor);
    /// The replica that computes the first NaN of `run`, or if there is none the first Inf. -1 if that is in a value
    /// which all replicas share, such as a sum over them.
    int firstNonFiniteReplica(const std::function<void()>& run);

    std::string name() const override { return m_replicas->device().name(); }
    std::size_t memoryBytes() const override { return m_replicas->memoryBytes(); }
    Device& host() override { return m_replicas->device().host(); }

    std::shared_ptr<Buffer> allocate(DType dtype, std::int64_t count) override;
    /// Also takes a tensor of the first local replica's device.
    Tensor upload(const Tensor& tensor) override;
    Tensor download(const Tensor& tensor) override;
    void write(Buffer& target, const Buffer& source) override;

    std::unique_ptr<CompiledKernel> compile(const Kernel& kernel, Precision precision) override;
    std::unique_ptr<CompiledLoop> compileLoop(const LoopKernel& loop) override;

    void summarize(const Tensor& tensor) override { m_replicas->device().summarize(collect(tensor)); }
    std::vector<Summary> takeSummaries() override { return m_replicas->device().takeSummaries(); }

    void checkFaults() override { m_replicas->checkFaults(); }
    void finish() override;

private:
    std::shared_ptr<Replicas> m_replicas;
    /// Shared with the kernels.
    std::shared_ptr<WriteObserver> m_observer = std::make_shared<WriteObserver>();
};

} // namespace backstep
