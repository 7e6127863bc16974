#include "core/runtime/machine/Engine.h"

#include "core/base/Error.h"
#include "core/runtime/loop/Stretches.h"

namespace backstep {
namespace {

/// Reading a shape costs the length of the trace, and a pause waits for the plan in progress.
constexpr int longestSegment = 256;

} // namespace

Engine::Engine(std::shared_ptr<const Program> program, std::shared_ptr<Device> device, RunOptions options, Mode mode,
               Precision precision)
    : m_program(std::move(program)),
      m_device(std::move(device)),
      m_options(std::move(options)),
      m_mode(mode),
      m_precision(precision),
      m_add(*m_device,
            [](prim::Trace&, const std::vector<prim::Expr>& x) { return std::vector{narrowed(x[0] + x[1])}; })
{
    for (Slot slot = m_program->machineSlotCount(); slot < m_program->missingSlot(); ++slot) {
        // Placed as a plan places it.
        const Tensor literal = m_program->slot(slot).value->literal()->contiguous();
        m_literals.emplace_back(fitsOnHost(literal.dtype(), literal.count()) ? literal : m_device->upload(literal));
    }
    m_literals.emplace_back();

    for (int index = 0; index < m_program->blockCount(); ++index) {
        const Program::BlockInfo& block = m_program->block(index);
        std::vector<Gap>& forward = m_gaps[0].emplace_back(block.size() + 1);
        std::vector<Gap>& backward = m_gaps[1].emplace_back(block.size() + 1);
        forward.back().reach = block.size();
        for (int gap = block.size() - 1; gap >= 0; --gap)
            forward[gap].reach = block.nodes[gap].isTraced() ? forward[gap + 1].reach : gap;
        for (int gap = 1; gap <= block.size(); ++gap)
            backward[gap].reach = block.nodes[gap - 1].isTraced() ? backward[gap - 1].reach : gap;
    }

    for (int control = 0; control < m_program->controlCount(); ++control) {
        const Program::NodeInfo& node = m_program->control(control);
        const bool stretches = precision == Precision::Fast && !isDebugging() && canStretch(*m_program, node);
        m_stretches.push_back(stretches ? std::make_unique<Stretches>() : nullptr);
    }
}

Engine::Engine(Engine&& other) noexcept = default;
Engine::~Engine() = default;

Tensor Engine::place(const Tensor& tensor) const
{
    return !isFloat(tensor.dtype()) && isHostValue(tensor) ? tensor : m_device->upload(tensor);
}

std::vector<Datum> Engine::bindInputs(const NamedTensors& given) const
{
    const std::vector<Value*>& inputs = m_program->graph().root()->inputs();
    for (const NamedTensor& tensor : given) {
        const Value* value = m_program->graph().findValue(tensor.name);
        if (!value || value->node() != m_program->graph().root()->paramNode())
            fail("there is no input named {}", tensor.name);
    }
    std::vector<Datum> bound;
    for (const Value* input : inputs) {
        const Tensor* tensor = findTensor(given, input->name());
        if (const auto& stored = input->stored(); !tensor && stored)
            tensor = &stored->tensor;
        if (!tensor)
            fail("the input {} has no value", input->name());
        if (input->type().dtype.value_or(tensor->dtype()) != tensor->dtype())
            fail("the input {} is {}, but was given {}", input->name(), input->type().toString(),
                 formatType(tensor->dtype(), tensor->sizes()));
        bound.emplace_back(place(*tensor));
    }
    return bound;
}

Datum Engine::download(const Datum& datum) const
{
    if (const auto* tensor = std::get_if<Tensor>(&datum))
        return m_device->download(*tensor);
    const auto* list = std::get_if<TensorList>(&datum);
    if (!list)
        return {};
    TensorList copy = TensorList::undefined(list->size());
    list->forEachDefined(
        [&](std::int64_t index, const Tensor& element) { copy.set(index, m_device->download(element)); });
    return copy;
}

std::vector<Segment>& Engine::segments(Pass pass, int block, int from, int limit)
{
    return m_gaps[static_cast<std::size_t>(pass)][block][from].segments[limit];
}

std::vector<std::pair<int, const Segment*>> Engine::knownSegments(Pass pass, int block) const
{
    std::vector<std::pair<int, const Segment*>> known;
    const std::vector<Gap>& gaps = m_gaps[static_cast<std::size_t>(pass)][block];
    for (int gap = 0; gap < countOf(gaps); ++gap) {
        for (const auto& [limit, variants] : gaps[gap].segments) {
            if (!variants.empty())
                known.emplace_back(gap, &variants.front());
        }
    }
    return known;
}

int Engine::reach(Pass pass, int block, int from) const
{
    return std::clamp(m_gaps[static_cast<std::size_t>(pass)][block][from].reach, from - longestSegment,
                      from + longestSegment);
}

/// The history of a run on a GPU takes memory on the host too.
std::size_t Engine::memoryBudget() const
{
    return m_options.memoryBudget.value_or(std::min(m_device->memoryBytes(), m_device->host().memoryBytes()) / 4);
}

Tensor Engine::add(Tensor left, Tensor right)
{
    return m_add(argumentsOf(std::move(left), std::move(right))).front();
}

Tensor Engine::convert(Tensor tensor, DType dtype)
{
    if (tensor.dtype() == dtype)
        return tensor;
    const auto function = [dtype](prim::Trace&, const std::vector<prim::Expr>& x) {
        return std::vector{narrowed(cast(x[0], dtype))};
    };
    return m_conversions.try_emplace(dtype, *m_device, function).first->second(argumentsOf(std::move(tensor))).front();
}

Tensor Engine::write(Tensor base, int axis, std::int64_t start, Tensor part, Combine combine)
{
    const auto function = [axis, combine](prim::Trace&, const std::vector<prim::Expr>& x) {
        const prim::Expr values = x[2].rank() < x[0].rank() ? unsqueeze(x[2], axis) : x[2];
        return std::vector{narrowed(update(x[0], axis, x[1], cast(values, x[0].dtype()), combine))};
    };
    JitFunction& write = m_writes.try_emplace({axis, combine}, *m_device, function).first->second;
    return write(argumentsOf(std::move(base), Tensor::scalar(start), std::move(part))).front();
}

Tensor Engine::filled(const Layout& like, double value) const
{
    return m_device->upload(Tensor::full(like.dtype, {}, value)).broadcastTo(like.sizes);
}

} // namespace backstep
