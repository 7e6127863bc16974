#pragma once

#include "core/cpu/Workspace.h"
#include "core/jit/Device.h"

namespace backstep::cpu {

/// What kernels use of their device. `workspace` shares ownership of the whole device.
struct Context {
    std::shared_ptr<Workspace> workspace;
    DeviceCounters* counters = nullptr;
};

class CpuKernel : public CompiledKernel {
public:
    explicit CpuKernel(Context context) : m_context(std::move(context)) {}

    void launch(std::span<const Binding> bindings) final
    {
        ++m_context.counters->dispatches;
        run(bindings, *m_context.workspace);
    }

private:
    virtual void run(std::span<const Binding> bindings, Workspace& workspace) = 0;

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

std::unique_ptr<CompiledKernel> compileKernel(Context context, const MapKernel& kernel);
std::unique_ptr<CompiledKernel> compileKernel(Context context, const ReduceKernel& kernel);
std::unique_ptr<CompiledKernel> compileKernel(Context context, const ScanKernel& kernel);
std::unique_ptr<CompiledKernel> compileKernel(Context context, const MatMulKernel& kernel, Precision precision);
std::unique_ptr<CompiledKernel> compileKernel(Context context, const GatherKernel& kernel);
std::unique_ptr<CompiledKernel> compileKernel(Context context, const ScatterKernel& kernel);

} // namespace backstep::cpu
