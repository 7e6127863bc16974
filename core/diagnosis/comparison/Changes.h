#pragma once

#include "core/debug/session/Session.h"
#include "core/tensor/Chunks.h"

namespace backstep {

/// Follows the large tensors of two runs that a loop writes a slice at a time, so that a trip costs only its slice.
class Changes {
public:
    Changes(Session& first, Session& second) : m_sessions{&first, &second} {}

    /// The same part of a value in each run, or of its gradient, on the host. It covers all that either run has written
    /// since the last call for it. Empty where that is not known.
    std::optional<std::array<Datum, 2>> sinceLastLook(const Value& value, Pass pass);

private:
    std::array<Session*, 2> m_sessions;
    BufferStates m_states;
    std::map<std::pair<ValueId, Pass>, std::array<Chunks, 2>> m_seen;
};

} // namespace backstep
