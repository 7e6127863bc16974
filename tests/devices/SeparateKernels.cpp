#include "tests/devices/SeparateKernels.h"

#include "tests/support/devices/TestDevices.h"

namespace backstep::test {

SeparateKernels::SeparateKernels(const Kernel& kernel)
{
    const auto compile = [](const Kernel& part) { return device("cpu")->compile(part, Precision::Exact); };
    const auto* fused = std::get_if<FusedKernel>(&kernel);
    if (!fused) {
        m_head = compile(kernel);
        return;
    }
    const auto* reduction = std::get_if<ReduceKernel>(&fused->head);
    m_head = std::visit(compile, fused->head);
    m_tail = compile(fused->tail);
    m_headInputs = reduction ? countOf(reduction->formula.inputs) : 2;
    m_tailInputs = countOf(fused->tail.formula.inputs);
    m_fedInput = fused->fedInput;
}

void SeparateKernels::launch(const std::vector<Binding>& bindings) const
{
    if (!m_tail) {
        m_head->launch(bindings);
        return;
    }
    std::vector head(bindings.begin(), bindings.begin() + m_headInputs);
    std::vector tail(bindings.begin() + m_headInputs, bindings.end());
    head.push_back(tail[m_tailInputs - 1]);
    tail.erase(tail.begin() + m_tailInputs - 1);
    tail.insert(tail.begin() + m_fedInput, head.back());
    m_head->launch(head);
    m_tail->launch(tail);
}

} // namespace backstep::test
