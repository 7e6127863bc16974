#include "core/train/Replica.h"

#include "core/runtime/history/Run.h"
#include "core/runtime/program/NodeTrace.h"

#include <cmath>
#include <numeric>

namespace backstep {
namespace {

class NodeByNode : public Observer {
public:
    explicit NodeByNode(std::function<bool()> isDone) : m_isDone(std::move(isDone)) {}

    /// The one that ran last. Between the trips of a loop, that is the loop.
    const Node* node() const { return m_node; }

    void adjust(const Machine& machine, Machine::Pace& pace) override
    {
        const Program::NodeInfo* next = machine.nextNode();
        m_node = next ? next->node : machine.block().block->owner();
        stopAfterOneNode(machine, pace);
    }
    bool arrived(const Machine& /*machine*/) override { return !m_isDone(); }

private:
    std::function<bool()> m_isDone;
    const Node* m_node = nullptr;
};

} // namespace

bool Replica::Result::isFinite() const
{
    return std::isfinite(loss) && std::ranges::all_of(summaries, &Summary::isFinite);
}

Replica::Replica(const std::shared_ptr<const Program>& program, const RunOptions& options,
                 const std::shared_ptr<Device>& device, const NamedTensors& constants,
                 std::vector<const Value*> fetched)
    : m_engine(program, device, options, Engine::Mode::Gradient, Precision::Fast), m_fetched(std::move(fetched))
{
    for (const auto& [name, tensor] : constants)
        m_constants.push_back({name, m_engine.place(tensor)});
}

void Replica::replaceConstants(const NamedTensors& tensors)
{
    for (const auto& [name, tensor] : tensors) {
        if (const auto found = std::ranges::find(m_constants, name, &NamedTensor::name); found != m_constants.end())
            found->tensor = m_engine.place(tensor);
    }
}

NamedTensors Replica::inputsOf(const NamedTensors& weights, const NamedTensors& batch) const
{
    NamedTensors inputs = weights;
    inputs.insert(inputs.end(), batch.begin(), batch.end());
    inputs.insert(inputs.end(), m_constants.begin(), m_constants.end());
    return inputs;
}

Replica::Result Replica::run(const NamedTensors& weights, const NamedTensors& batch, std::uint64_t seed)
{
    m_engine.setSeed(seed);
    const Machine machine = runThrough(m_engine, inputsOf(weights, batch));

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
    for (const Value* value : m_fetched) {
        const Slot slot = program.slotOf(*value);
        result.fetched.push_back(device.download(tensorIn(program, slot, machine.value(slot))));
    }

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

const Node* Replica::runUntil(const NamedTensors& weights, const NamedTensors& batch, std::uint64_t seed,
                              const std::function<bool()>& isDone)
{
    m_engine.setSeed(seed);
    Run run(m_engine, m_engine.bindInputs(inputsOf(weights, batch)));
    Machine machine = run.start();
    NodeByNode observer(isDone);
    run.drive(machine, Position::end(), &observer);
    return isDone() ? observer.node() : nullptr;
}

} // namespace backstep
