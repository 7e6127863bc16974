// Kernels that are made of other kernels.

#include "core/cpu/CpuKernel.h"

namespace backstep::cpu {
namespace {

/// The map finds the head's result in the cache, so there is little to gain from interleaving them.
class WithEpilogue : public CpuKernel {
public:
    WithEpilogue(const Context& context, const FusedKernel& kernel)
        : CpuKernel(context),
          m_head(compileAny(context, std::visit([](const auto& head) { return Kernel(head); }, kernel.head))),
          m_tail(compileKernel(context, kernel.tail)),
          m_fedInput(kernel.fedInput),
          m_outputCount(countOf(kernel.tail.outputs)),
          m_tailBindings(kernel.tail.formula.inputs.size() + kernel.tail.outputs.size())
    {
    }

    void run(std::span<const Binding> bindings, Workers& workers) override
    {
        const auto result = bindings.end() - m_outputCount - 1;
        const auto tailInputs = bindings.end() - std::ssize(m_tailBindings);
        m_headBindings.assign(bindings.begin(), tailInputs);
        m_headBindings.push_back(*result);
        std::copy(tailInputs, bindings.end(), m_tailBindings.begin());
        const auto resultInTail = m_tailBindings.begin() + (result - tailInputs);
        std::rotate(m_tailBindings.begin() + m_fedInput, resultInTail, resultInTail + 1);
        m_head->run(m_headBindings, workers);
        m_tail->run(m_tailBindings, workers);
    }

    void expectRepeats(std::span<const Binding> unchanging) override { m_head->expectRepeats(unchanging); }

private:
    std::unique_ptr<CpuKernel> m_head;
    std::unique_ptr<CpuKernel> m_tail;
    int m_fedInput;
    int m_outputCount;
    std::vector<Binding> m_headBindings;
    std::vector<Binding> m_tailBindings;
};

class RepeatedKernels : public CompiledLoop {
public:
    RepeatedKernels(Context context, const LoopKernel& loop)
        : m_context(std::move(context)), m_condition(loop.condition), m_isWritten(loop.bindingCount)
    {
        for (const auto& [kernel, operands] : loop.steps) {
            m_steps.push_back({compileAny(m_context, kernel), operands, std::vector<Binding>(operands.size())});
            for (const LoopKernel::Operand& written : std::span(operands).last(writtenCount(kernel)))
                m_isWritten[written.binding] = true;
        }
    }

    std::int64_t launch(std::span<const Binding> bindings, std::int64_t trips) override
    {
        for (Step& step : m_steps)
            announce(step, bindings, trips);
        std::int64_t trip = 0;
        do {
            for (Step& step : m_steps) {
                for (std::size_t position = 0; position < step.operands.size(); ++position)
                    step.bindings[position] = bindingOn(trip, step.operands[position], bindings);
                step.kernel->run(step.bindings, *m_context.workers);
            }
        } while (++trip < trips && (!m_condition || *elementsOf<bool>(bindingOn(trip - 1, *m_condition, bindings))));
        m_context.counters->dispatches += trip * countOf(m_steps);
        return trip;
    }

private:
    struct Step {
        std::unique_ptr<CpuKernel> kernel;
        std::vector<LoopKernel::Operand> operands;
        std::vector<Binding> bindings;
    };

    static Binding bindingOn(std::int64_t trip, const LoopKernel::Operand& operand, std::span<const Binding> bindings)
    {
        const Binding& whole = bindings[operand.binding];
        return {whole.buffer, whole.offset + operand.offsetOn(trip)};
    }

    void announce(Step& step, std::span<const Binding> bindings, std::int64_t trips) const
    {
        for (std::size_t position = 0; position < step.operands.size(); ++position) {
            const LoopKernel::Operand& operand = step.operands[position];
            const bool isUnchanging = trips > 1 && operand.stride == 0 && !m_isWritten[operand.binding];
            step.bindings[position] = isUnchanging ? bindingOn(0, operand, bindings) : Binding();
        }
        step.kernel->expectRepeats(step.bindings);
    }

    Context m_context;
    std::vector<Step> m_steps;
    std::optional<LoopKernel::Operand> m_condition;
    std::vector<bool> m_isWritten;
};

} // namespace

std::unique_ptr<CpuKernel> compileKernel(const Context& context, const FusedKernel& kernel)
{
    return std::make_unique<WithEpilogue>(context, kernel);
}

std::unique_ptr<CompiledLoop> compileLoop(Context context, const LoopKernel& loop)
{
    return std::make_unique<RepeatedKernels>(std::move(context), loop);
}

} // namespace backstep::cpu
