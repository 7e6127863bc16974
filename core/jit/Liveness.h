#pragma once

#include "core/primitives/Trace.h"

namespace backstep {

/// Which instructions a plan needs, and for how long it needs their memory.
class Liveness {
public:
    Liveness(const prim::Trace& trace, ArrayRef<int> results, ArrayRef<prim::Trace::Expectation> expectations);

    bool isLive(int id) const { return m_lastUse[id] >= 0; }
    /// The one instruction that reads `id`, once; -1 if there are more, or it is a result.
    int soleUser(int id) const { return m_useCounts[id] == 1 && m_lastUse[id] < m_trace.size() ? m_lastUse[id] : -1; }
    /// Whether it is a result, or has an expectation.
    bool escapes(int id) const { return m_lastUse[id] == m_trace.size(); }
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
    std::vector<int> m_useCounts;
    std::vector<bool> m_copied;
    /// The instruction whose memory each one views.
    std::vector<int> m_owner;
    /// By owner: the last instruction to read it or a view of it. A result lasts beyond them all.
    std::vector<int> m_lastUseOfMemory;
};

/// The elementwise instructions that need no memory, as the reductions that read them compute them on the way.
std::vector<bool> absorbedByReductions(const prim::Trace& trace, const Liveness& liveness, int mostEach);

} // namespace backstep
