#pragma once

#include "core/cpu/Workers.h"
#include "core/jit/Device.h"

namespace backstep::cpu {

/// What kernels use of their device. `workers` shares ownership of the whole device.
struct Context {
    std::shared_ptr<Workers> workers;
    DeviceCounters* counters = nullptr;
};

class CpuKernel : public CompiledKernel {
public:
    explicit CpuKernel(Context context) : m_context(std::move(context)) {}

    void launch(std::span<const Binding> bindings) final
    {
        ++m_context.counters->dispatches;
        run(bindings, *m_context.workers);
    }

    virtual void run(std::span<const Binding> bindings, Workers& workers) = 0;
    /// Until the next call, every run has the same elements in those of these bindings that have a buffer.
    virtual void expectRepeats(std::span<const Binding> /*unchanging*/) {}

private:
    Context m_context;
};

inline std::byte* bytesOf(const Binding& binding, const Walk& walk)
{
    return binding.buffer->hostData() + binding.offset * walk.elementBytes();
}

template <typename T>
T* elementsOf(const Binding& binding)
{
    return reinterpret_cast<T*>(binding.buffer->hostData()) + binding.offset;
}

std::unique_ptr<CpuKernel> compileKernel(const Context& context, const MapKernel& kernel);
std::unique_ptr<CpuKernel> compileKernel(const Context& context, const ReduceKernel& kernel);
std::unique_ptr<CpuKernel> compileKernel(const Context& context, const ScanKernel& kernel);
std::unique_ptr<CpuKernel> compileKernel(const Context& context, const MatMulKernel& kernel);
std::unique_ptr<CpuKernel> compileKernel(const Context& context, const GatherKernel& kernel);
std::unique_ptr<CpuKernel> compileKernel(const Context& context, const ScatterKernel& kernel);
std::unique_ptr<CpuKernel> compileKernel(const Context& context, const LibraryKernel& kernel);
std::unique_ptr<CpuKernel> compileKernel(const Context& context, const FusedKernel& kernel);
/// Null unless the map is a strided copy.
std::unique_ptr<CpuKernel> compileCopy(const Context& context, const MapKernel& kernel);
std::unique_ptr<CpuKernel> compileAny(const Context& context, const Kernel& kernel);
std::unique_ptr<CompiledLoop> compileLoop(Context context, const LoopKernel& loop);

} // namespace backstep::cpu
