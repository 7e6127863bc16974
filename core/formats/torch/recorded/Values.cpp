#include "core/formats/torch/recorded/Values.h"

#include "core/formats/torch/aten/Emitter.h"
#include "core/ops/BeyondOnnx.h"

#include <numeric>

namespace backstep::recorded {
namespace {

/// The axes from the slowest in memory to the fastest.
Dims memoryOrderOf(const Layout& layout)
{
    Dims order(layout.rank());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](std::int64_t axis) { return layout.strides[axis]; });
    return order;
}

} // namespace

Values::Values(const Recording& recording)
    : m_recording(recording),
      m_variables(recording.values.size()),
      m_roots(recording.values.size()),
      m_literals(recording.values.size(), -1),
      m_lastWrites(recording.storageCount, -1),
      m_hasOverlappingRoots(recording.storageCount)
{
    std::iota(m_roots.begin(), m_roots.end(), 0);
    for (int event = 0; event < countOf(recording.events); ++event) {
        if (const auto* call = std::get_if<Call>(&recording.events[event].what)) {
            for (const int value : call->writes)
                m_lastWrites[recording.values[value].storage] = event;
        } else if (const auto* fill = std::get_if<Fill>(&recording.events[event].what)) {
            m_lastWrites[recording.values[fill->value].storage] = event;
        }
    }
    std::vector<std::pair<int, std::pair<double, double>>> spans;
    for (const OutsideTensor& tensor : recording.outside) {
        if (tensor.kind == OutsideTensor::Kind::Literal)
            m_literals[tensor.value] = tensor.data;
        if (elementCount(recording.layoutOf(tensor.value).sizes) > 0)
            spans.emplace_back(recording.values[tensor.value].storage, spanOf(tensor.value));
    }
    std::ranges::sort(spans);
    for (std::size_t index = 1; index < spans.size(); ++index) {
        const auto& [storage, span] = spans[index];
        if (storage == spans[index - 1].first && span.first < spans[index - 1].second.second)
            m_hasOverlappingRoots[storage] = true;
    }
}

bool Values::shareStorage(int first, int second) const
{
    return m_recording.values[first].storage == m_recording.values[second].storage;
}

bool Values::areSameWindow(int first, int second) const
{
    return shareStorage(first, second) && m_recording.values[first].offset == m_recording.values[second].offset &&
           m_recording.layoutOf(first) == m_recording.layoutOf(second) &&
           m_recording.windowOf(first).readsLike(m_recording.windowOf(second));
}

std::pair<double, double> Values::spanOf(int value) const
{
    const Layout& layout = m_recording.layoutOf(value);
    const auto first = static_cast<double>(m_recording.values[value].offset);
    double last = first;
    for (int axis = 0; axis < layout.rank(); ++axis)
        last += static_cast<double>(layout.sizes[axis] - 1) * static_cast<double>(layout.strides[axis]);
    return {first, last + 1};
}

VariablePtr Values::variable(const aten::Builder& builder, int value)
{
    if (!m_variables[value] && m_literals[value] >= 0)
        define(value, builder.constant(m_recording.tensorOf({value, m_literals[value]})));
    if (const auto refused = m_refused.find(value); !m_variables[value] && refused != m_refused.end())
        define(value, builder.add("aten::result", {},
                                  {{std::string(unsupportedAttribute), refused->second + " is not supported"}}));
    if (!m_variables[value])
        fail("value {} is used before it is defined", value);
    return m_variables[value];
}

aten::Symbol Values::read(const aten::Builder& builder, int value)
{
    return symbolFor(value, variable(builder, value)->read(builder).value);
}

Value* Values::current(int value) const
{
    return m_variables[value] ? m_variables[value]->lastHeld().value : nullptr;
}

aten::Symbol Values::symbolFor(int value, Value* held) const
{
    const Window& window = m_recording.windowOf(value);
    return window.unsupported.empty() ? aten::Symbol::ofTensor(held, window.layout.dtype, window.layout.rank())
                                      : aten::Symbol::ofTensor(held);
}

void Values::define(int value, Value* held)
{
    defineOn(value, value, std::make_shared<aten::Variable>(symbolFor(value, held)));
}

void Values::defineOn(int base, int value, VariablePtr variable)
{
    m_roots[value] = m_roots[base];
    m_variables[value] = std::move(variable);
}

void Values::defineAsStandIn(const aten::Builder& builder, int base, int value, Value* held)
{
    const aten::Symbol symbol = symbolFor(value, held);
    defineOn(base, value,
             isWrittenLater(base) ? std::make_shared<aten::Variable>(symbol, variable(builder, base),
                                                                     aten::Invocation{"alias", {symbol}}, std::nullopt)
                                  : std::make_shared<aten::Variable>(symbol));
}

bool Values::covers(int base, int value) const
{
    const Layout& layout = m_recording.layoutOf(base);
    return shareStorage(base, value) && m_recording.windowOf(base).readsLike(m_recording.windowOf(value)) &&
           layout.permuted(memoryOrderOf(layout)).isRowMajor() && spanOf(base).first <= spanOf(value).first &&
           spanOf(value).second <= spanOf(base).second;
}

void Values::defineByStrides(const aten::Builder& builder, int base, int value, bool passesGradient)
{
    const bool isSame = areSameWindow(base, value);
    const int source = isSame || covers(base, value) ? base : rootOf(base);
    if (!isSame && !covers(source, value))
        aten::refuse("a view by strides of a tensor with gaps, or as another dtype, is not supported");
    VariablePtr view = variable(builder, source);
    if (!passesGradient)
        view = viewOf(builder, view, "detach");
    if (!isSame) {
        const Dims order = memoryOrderOf(m_recording.layoutOf(source));
        if (!std::ranges::is_sorted(order))
            view = viewOf(builder, view, "permute", {aten::Symbol::ofInts(order)});
        const Layout& layout = m_recording.layoutOf(value);
        const std::int64_t offset = m_recording.values[value].offset - m_recording.values[source].offset;
        view = viewOf(
            builder, viewOf(builder, view, "view", {aten::Symbol::ofInts({-1})}), "as_strided.storage",
            {aten::Symbol::ofInts(layout.sizes), aten::Symbol::ofInts(layout.strides), aten::Symbol::ofInt(offset)});
    }
    defineOn(base, value,
             isWrittenLater(value) ? view : std::make_shared<aten::Variable>(symbolFor(value, view->lastHeld().value)));
}

void Values::requireWritable(int value) const
{
    if (m_hasOverlappingRoots[m_recording.values[value].storage])
        aten::refuse("a write to one of several overlapping inputs or parameters is not supported");
}

VariablePtr Values::viewOf(const aten::Builder& builder, const VariablePtr& base, const char* name,
                           const aten::Symbols& arguments)
{
    aten::Invocation view{name, {base->read(builder)}};
    view.positional.insert(view.positional.end(), arguments.begin(), arguments.end());
    return std::make_shared<aten::Variable>(aten::call(builder, view).result, base, view, std::nullopt);
}

} // namespace backstep::recorded
