#include "core/diagnosis/comparison/Changes.h"

#include "core/debug/session/SessionInternals.h"

#include <utility>

namespace backstep {
namespace {

/// On the device. Empty unless it is large, row-major and all of its buffer.
std::optional<Tensor> largeTensorIn(const Session& session, ValueId value, Pass pass)
{
    Debuggee& debuggee = *session.internals().debuggee;
    const Slot slot = debuggee.program().slotOf(*session.graph().value(value));
    const Datum datum = pass == Pass::Forward ? debuggee.value(slot) : debuggee.gradient(slot);
    const auto* tensor = std::get_if<Tensor>(&datum);
    return tensor && isLargeAndWhole(*tensor) && tensor->layout().isRowMajor() ? std::optional(*tensor) : std::nullopt;
}

} // namespace

std::optional<std::array<Datum, 2>> Changes::sinceLastLook(const Value& value, Pass pass)
{
    const std::optional<Tensor> first = largeTensorIn(*m_sessions[0], value.id(), pass);
    const std::optional<Tensor> second = first ? largeTensorIn(*m_sessions[1], value.id(), pass) : std::nullopt;
    if (!first || !second || first->sizes() != second->sizes())
        return std::nullopt;
    const std::array now{m_states.of(*first), m_states.of(*second)};
    const std::array before = std::exchange(m_seen[{value.id(), pass}], now);
    const std::optional<Chunks::Range> inFirst = now[0].changedSince(before[0]);
    const std::optional<Chunks::Range> inSecond = now[1].changedSince(before[1]);
    if (!inFirst || !inSecond || !now[0].isCutLike(now[1]))
        return std::nullopt;
    const Chunks::Range changed{std::min(inFirst->first, inSecond->first), std::max(inFirst->end, inSecond->end)};
    return std::array<Datum, 2>{m_sessions[0]->device().download(now[0].partOf(*first, changed)),
                                m_sessions[1]->device().download(now[1].partOf(*second, changed))};
}

} // namespace backstep
