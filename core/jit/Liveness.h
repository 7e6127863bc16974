#pragma once

#include "core/primitives/Trace.h"

namespace backstep {

/// Which instructions a plan needs, and for how long it needs their memory.
class Liveness {
public:
    Liveness(const prim::Trace& trace, ArrayRef<int> results, ArrayRef<prim::Trace::Expectation> expectations);

    bool isLive(int id) const { return m_lastUse[id] >= 0; }
    /// The last instruction to read `id` or a view of it. A result lasts beyond them all.
    int lastUseOfMemory(int id) const { return m_lastUseOfMemory[m_owner[id]]; }
    /// Whether a slice gets memory of its own. A view would keep its base shared, and a later
    /// `out[t] = h` would then have to copy all of `out`.
    bool isCopied(int id) const { return m_copied[id]; }
    /// Whether an Update or a Scatter is the last to need the memory of its base.
    bool mayOverwriteBase(int id) const;

private:
    void findOwners();
    void chooseCopies(ArrayRef<int> results);

    const prim::Trace& m_trace;
    std::vector<int> m_lastUse;
    std::vector<bool> m_copied;
    /// The instruction whose memory each one views.
    std::vector<int> m_owner;
    std::vector<int> m_lastUseOfMemory;
};

} // namespace backstep
