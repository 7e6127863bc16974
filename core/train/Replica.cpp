#include "core/train/Replica.h"

#include "core/runtime/Run.h"

#include <cmath>
#include <numeric>

namespace backstep {

bool Replica::Result::isFinite() const
{
    return std::isfinite(loss) && std::ranges::all_of(summaries, &Summary::isFinite);
}

Replica::Replica(const std::shared_ptr<const Program>& program, const RunOptions& options,
                 const std::shared_ptr<Device>& device, const NamedTensors& constants)
    : m_engine(program, device, options, Engine::Mode::Gradient, Precision::Fast)
{
    for (const auto& [name, tensor] : constants)
        m_constants.push_back({name, m_engine.place(tensor)});
}

Replica::Result Replica::run(const NamedTensors& weights, const NamedTensors& batch, std::uint64_t seed)
{
    NamedTensors inputs = weights;
    inputs.insert(inputs.end(), batch.begin(), batch.end());
    inputs.insert(inputs.end(), m_constants.begin(), m_constants.end());
    m_engine.setSeed(seed);
    const Machine machine = runThrough(m_engine, inputs);

    const Program& program = m_engine.program();
    Device& device = m_engine.device();
    Result result;
    for (const NamedTensor& weight : weights) {
        const auto* gradient =
            std::get_if<Tensor>(&machine.gradient(program.slotOf(*program.graph().findValue(weight.name))));
        result.gradients.push_back(gradient ? *gradient : Tensor());
        if (gradient)
            device.summarize(*gradient);
    }
    result.summaries = device.takeSummaries();

    const auto addUp = [&](std::int64_t, const Tensor& part) {
        const std::vector<double> elements = device.download(part).toDoubles();
        result.loss = std::accumulate(elements.begin(), elements.end(), result.loss);
    };
    if (const auto* list = std::get_if<TensorList>(&machine.value(program.loss())))
        list->forEachDefined(addUp);
    else
        addUp(0, std::get<Tensor>(machine.value(program.loss())));
    return result;
}

Tensor Replica::scaled(int index, const Tensor& gradient, double factor)
{
    const auto product = [](prim::Trace&, const std::vector<prim::Expr>& x) {
        return std::vector{cast(x[0], x[1].dtype()) * x[1]};
    };
    JitFunction& scale = m_scalings.try_emplace(index, m_engine.device(), product).first->second;
    return scale({gradient, Tensor::full(heldAs(gradient.dtype()), {}, factor)}).front();
}

} // namespace backstep
