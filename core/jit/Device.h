#pragma once

#include "core/jit/Kernel.h"
#include "core/tensor/Summary.h"
#include "core/tensor/Tensor.h"

namespace backstep {

enum class Precision : std::uint8_t {
    /// An element's bits depend on its operands and on the kernel's sizes and axes alone: not on
    /// strides, alignment, threads, or what was fused with it. So stepping and running agree.
    Exact,
    /// Free to round differently, but still the same on every run.
    Fast,
};

struct Binding {
    Buffer* buffer = nullptr;
    /// In elements.
    std::int64_t offset = 0;
};

class CompiledKernel {
public:
    virtual ~CompiledKernel() = default;

    /// May return before the work is done; launches take effect in order. The caller may drop the
    /// buffers at once. On any device, a binding that is only read may be a small host buffer.
    virtual void launch(std::span<const Binding> bindings) = 0;
};

class CompiledLoop {
public:
    virtual ~CompiledLoop() = default;

    /// As `CompiledKernel::launch`, but all buffers are the device's own. Gives how many trips count, from 1 to
    /// `trips`. It waits only for a loop with a condition.
    virtual std::int64_t launch(std::span<const Binding> bindings, std::int64_t trips) = 0;
};

struct DeviceCounters {
    std::int64_t dispatches = 0;
    std::int64_t submits = 0;
    /// Kernels that the device could not compile, counted at each launch on the host instead.
    std::int64_t cpuFallbacks = 0;
};

/// Where tensors live and kernels run. A device knows no operator, and is used by one thread at a
/// time. Its buffers and kernels may outlive it. Failures are Errors.
class Device {
public:
    virtual ~Device() = default;

    /// As `--device` spells it: "cpu", "vulkan:0".
    virtual std::string name() const = 0;
    virtual std::size_t memoryBytes() const = 0;
    /// The CPU device, which does counters, shapes, and what this one cannot. May be this one.
    virtual Device& host() = 0;

    virtual std::shared_ptr<Buffer> allocate(DType dtype, std::int64_t count) = 0;
    /// A tensor that is here already comes back as it is. Strides are kept.
    virtual Tensor upload(const Tensor& tensor) = 0;
    /// Waits if it must. A host tensor comes back as it is; strides of others may change.
    virtual Tensor download(const Tensor& tensor) = 0;
    /// Overwrites the start of `target`, a buffer of this device, with all of `source`, a host buffer.
    virtual void write(Buffer& target, const Buffer& source) = 0;

    /// Null if the device cannot do it.
    virtual std::unique_ptr<CompiledKernel> compile(const Kernel& kernel, Precision precision) = 0;
    /// Null likewise.
    virtual std::unique_ptr<CompiledLoop> compileLoop(const LoopKernel& /*loop*/) { return nullptr; }

    /// Queues a summary of a float tensor, on the host or here, as it is after the launches so far.
    virtual void summarize(const Tensor& tensor) = 0;
    /// The queued summaries, in order, for one wait.
    virtual std::vector<Summary> takeSummaries() = 0;

    /// A bad index or an integer division by zero either fails its launch, or is reported here, once.
    /// Waits only if a kernel that can fault was launched since the last call.
    virtual void checkFaults() = 0;
    /// Waits for all launches.
    virtual void finish() = 0;

    DeviceCounters& counters() { return m_counters; }

private:
    DeviceCounters m_counters;
};

} // namespace backstep
