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
    Map(const Context& context, const MapKernel& kernel)
        : CpuKernel(context), m_evaluators(1, Evaluator(kernel.formula, outputSteps(kernel)))
    {
        for (const auto& [step, access] : kernel.outputs)
            m_outputs.push_back({Walk(access.dtype, kernel.formula.sizes, access.strides), step});
        m_parts = std::min(m_evaluators.front().worthwhileParts(), context.workers->count());
        m_evaluators.resize(m_parts, Evaluator(m_evaluators.front()));
    }

    void run(std::span<const Binding> bindings, Workers& workers) override
    {
        if (m_parts == 1)
            runPart(bindings, 0, workers.workspace());
        else
            workers.run(m_parts, [&](int part, int worker) { runPart(bindings, part, workers.workspace(worker)); });
    }

private:
    struct Output {
        Walk walk;
        int step = 0;
    };

    void runPart(std::span<const Binding> bindings, int part, Workspace& workspace)
    {
        const auto inputs = bindings.first(bindings.size() - m_outputs.size());
        const auto outputs = bindings.last(m_outputs.size());
        const auto isInput = [&](const Binding& output) {
            return std::ranges::any_of(inputs, [&](const Binding& input) {
                return input.buffer == output.buffer && input.offset == output.offset;
            });
        };
        Evaluator& evaluator = m_evaluators[part];
        // A single output is written last, so it cannot spoil an input that another still needs.
        evaluator.bind(inputs, workspace, outputs.size() > 1 && std::ranges::any_of(outputs, isInput));
        const Tile range =
            m_parts == 1 ? Tile{0, evaluator.count()} : shareOf(evaluator.count(), tileLength, part, m_parts);
        forEachTile(range, [&](Tile tile) { runTile(evaluator, outputs, tile); });
    }

    void runTile(Evaluator& evaluator, std::span<const Binding> outputs, Tile tile) const
    {
        const Binding* binding = outputs.data();
        for (const auto& [walk, step] : m_outputs)
            evaluator.offer(step, walk.find(bytesOf(*binding++, walk), tile));
        evaluator.evaluate(tile);
        binding = outputs.data();
        for (const auto& [walk, step] : m_outputs) {
            std::byte* data = bytesOf(*binding++, walk);
            if (evaluator.values(step) != walk.find(data, tile))
                walk.write(data, tile, evaluator.values(step));
        }
    }

    /// One for each part.
    std::vector<Evaluator> m_evaluators;
    int m_parts = 1;
    std::vector<Output> m_outputs;
};

} // namespace

std::unique_ptr<CpuKernel> compileKernel(const Context& context, const MapKernel& kernel)
{
    if (std::unique_ptr<CpuKernel> copy = compileCopy(context, kernel))
        return copy;
    return std::make_unique<Map>(context, kernel);
}

} // namespace backstep::cpu
