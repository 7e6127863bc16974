#include "core/runtime/Executable.h"

#include "core/runtime/history/Run.h"

namespace backstep {
namespace {

NamedTensors fetchValue(const Machine& machine, Slot slot)
{
    const Engine& engine = machine.engine();
    if (slot == engine.program().missingSlot())
        fail("an output is not wired");
    const std::string& name = engine.program().slot(slot).value->name();
    const Datum datum = engine.download(machine.value(slot));
    if (const auto* tensor = std::get_if<Tensor>(&datum))
        return {{name, *tensor}};
    NamedTensors elements;
    std::get<TensorList>(datum).forEachDefined([&](std::int64_t index, const Tensor& element) {
        elements.push_back({fmt::format("{}.{}", name, index), element});
    });
    return elements;
}

/// A list counts as all its elements in a row.
NamedTensor fetchLoss(const Machine& machine)
{
    const Slot slot = machine.engine().program().loss();
    const NamedTensors parts = fetchValue(machine, slot);
    if (std::holds_alternative<Tensor>(machine.value(slot)))
        return parts.front();
    std::vector<double> elements;
    for (const NamedTensor& part : parts)
        std::ranges::copy(part.tensor.toDoubles(), std::back_inserter(elements));
    return {machine.engine().program().slot(slot).value->name(),
            Tensor::fromDoubles(DType::Float64, {std::ssize(elements)}, elements)};
}

/// As `GradScaler.unscale_` leaves it. Half precision becomes float32, or what the scale has saved would be lost again.
Tensor unscaled(const Tensor& gradient, double lossScale)
{
    if (lossScale == 1)
        return gradient;
    if (isComplex(gradient.dtype()))
        return unscaled(gradient.asPairs(), lossScale).asComplex();
    std::vector<double> elements = gradient.toDoubles();
    for (double& element : elements)
        element /= lossScale;
    return Tensor::fromDoubles(heldAs(gradient.dtype()), gradient.sizes().vec(), elements);
}

} // namespace

struct Executable::State {
    Engine forward;
    Engine gradient;
};

Executable::Executable(std::shared_ptr<const Graph> graph, std::shared_ptr<Device> device, RunOptions options,
                       Precision precision)
{
    const auto program = std::make_shared<const Program>(std::move(graph), options);
    Engine forward(program, device, options, Engine::Mode::Forward, precision);
    Engine gradient(program, std::move(device), std::move(options), Engine::Mode::Gradient, precision);
    m_state = std::make_unique<State>(State{std::move(forward), std::move(gradient)});
}

Executable::~Executable() = default;

NamedTensors Executable::run(const NamedTensors& inputs)
{
    const Program::BlockInfo& root = m_state->forward.program().block(0);
    const Machine machine = runThrough(m_state->forward, inputs);
    NamedTensors outputs;
    for (const Slot slot : root.outputs)
        std::ranges::move(fetchValue(machine, slot), std::back_inserter(outputs));
    return outputs;
}

Executable::Gradients Executable::differentiate(const NamedTensors& inputs)
{
    Engine& engine = m_state->gradient;
    const Machine machine = runThrough(engine, inputs);
    Gradients result{fetchLoss(machine)};
    for (const Slot slot : engine.program().withRespectTo()) {
        const auto& input = std::get<Tensor>(machine.value(slot));
        if (!isFloat(input.dtype()))
            continue;
        const auto* gradient = std::get_if<Tensor>(&machine.gradient(slot));
        const Tensor scaled =
            gradient ? engine.device().download(*gradient) : Tensor::full(input.dtype(), input.sizes().vec(), 0);
        result.gradients.push_back(
            {engine.program().slot(slot).value->name(), unscaled(scaled, engine.options().lossScale)});
    }
    return result;
}

} // namespace backstep
