#pragma once

#include "core/jit/Device.h"

namespace backstep::test {

/// A kernel on the CPU device, with a fused one as its head and then its map. What other ways of running it must give.
class SeparateKernels {
public:
    explicit SeparateKernels(const Kernel& kernel);

    void launch(const std::vector<Binding>& bindings) const;

private:
    std::unique_ptr<CompiledKernel> m_head;
    std::unique_ptr<CompiledKernel> m_tail;
    int m_headInputs = 0;
    int m_tailInputs = 0;
    int m_fedInput = 0;
};

} // namespace backstep::test
