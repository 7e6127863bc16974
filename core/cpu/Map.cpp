#include "core/cpu/Evaluator.h"

namespace backstep::cpu {
namespace {

std::vector<int> outputSteps(const MapKernel& kernel)
{
    std::vector<int> steps(kernel.outputs.size());
    std::ranges::transform(kernel.outputs, steps.begin(), &MapKernel::Output::step);
    return steps;
}

class Map : public CpuKernel {
public:
    Map(Context context, const MapKernel& kernel)
        : CpuKernel(std::move(context)), m_evaluator(kernel.formula, outputSteps(kernel))
    {
        for (const auto& [step, access] : kernel.outputs)
            m_outputs.push_back({Walk(access.dtype, kernel.formula.sizes, access.strides), step});
    }

private:
    struct Output {
        Walk walk;
        int step = 0;
        std::byte* data = nullptr;
        std::byte* offered = nullptr;
    };

    void run(std::span<const Binding> bindings, Workspace& workspace) override
    {
        const auto inputs = bindings.first(bindings.size() - m_outputs.size());
        bool writesAnInput = false;
        const Binding* binding = &bindings[inputs.size()];
        for (Output& output : m_outputs) {
            output.data = bytesOf(*binding, output.walk);
            // A single output is written last, so it cannot spoil an input that another still needs.
            if (m_outputs.size() > 1)
                writesAnInput |= std::ranges::find(inputs, binding->buffer, &Binding::buffer) != inputs.end();
            ++binding;
        }
        m_evaluator.bind(inputs, workspace, writesAnInput);
        forEachTile(m_evaluator.count(), [this](Tile tile) { runTile(tile); });
    }

    void runTile(Tile tile)
    {
        for (Output& output : m_outputs) {
            output.offered = output.walk.find(output.data, tile);
            m_evaluator.offer(output.step, output.offered);
        }
        m_evaluator.evaluate(tile);
        for (const Output& output : m_outputs) {
            if (m_evaluator.values(output.step) != output.offered)
                output.walk.write(output.data, tile, m_evaluator.values(output.step));
        }
    }

    Evaluator m_evaluator;
    std::vector<Output> m_outputs;
};

} // namespace

std::unique_ptr<CompiledKernel> compileKernel(Context context, const MapKernel& kernel)
{
    return std::make_unique<Map>(std::move(context), kernel);
}

} // namespace backstep::cpu
