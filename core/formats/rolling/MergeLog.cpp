#include "core/formats/rolling/MergeLog.h"

namespace backstep::rolling {

int MergeLog::lastLinkOf(int id)
{
    if (id >= countOf(m_chains))
        m_chains.resize(id + 1);
    if (m_chains[id].first < 0) {
        m_chains[id] = {countOf(m_links), countOf(m_links)};
        m_links.push_back({id});
    }
    return m_chains[id].last;
}

void MergeLog::merge(int from, int into, std::optional<std::int64_t> trip)
{
    const int ending = lastLinkOf(from);
    if (m_links[ending].next >= 0)
        return;
    if (from == into) {
        m_chains[from].last = countOf(m_links);
        m_links.push_back({from});
    }
    const int next = lastLinkOf(into);
    // Two shared constants could otherwise be merged into each other.
    if (m_links[next].next < 0)
        m_links[ending] = {from, next, trip};
}

Instance MergeLog::find(int id) const
{
    Instance instance{id};
    for (int at = id < countOf(m_chains) ? m_chains[id].first : -1; at >= 0; at = m_links[at].next) {
        instance.id = m_links[at].id;
        if (const std::optional<std::int64_t> trip = m_links[at].trip)
            instance.trips.push_back(*trip);
    }
    std::ranges::reverse(instance.trips);
    return instance;
}

} // namespace backstep::rolling
