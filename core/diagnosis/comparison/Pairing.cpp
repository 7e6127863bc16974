#include "core/diagnosis/comparison/Pairing.h"

#include "core/diagnosis/NodeStepper.h"

namespace backstep {
namespace {

/// A flow's items in order of count and size, so that the few which may match an item are found without a search.
class FingerprintIndex {
public:
    explicit FingerprintIndex(const Flow& flow) : m_flow(flow)
    {
        for (int index = 0; index < countOf(flow.items); ++index) {
            if (const std::optional<Fingerprint>& print = flow.items[index].fingerprint)
                m_entries.push_back({print->count, print->size, index});
        }
        std::ranges::sort(m_entries);
    }

    Pairing::Nearest nearestTo(const Flow::Item& item, const Fingerprint& print) const
    {
        constexpr std::ptrdiff_t reach = 32;
        const auto middle = std::ranges::lower_bound(m_entries, Entry{print.count, print.size, 0}) - m_entries.begin();
        Pairing::Nearest nearest;
        for (auto at = std::max<std::ptrdiff_t>(0, middle - reach);
             at < std::min(std::ssize(m_entries), middle + reach); ++at) {
            const Flow::Item& other = m_flow.items[m_entries[at].item];
            const double distance = print.distanceTo(*other.fingerprint);
            if (distance < nearest.distance && (print.count != 1 || !isOnOtherTrip(item, other)))
                nearest = {m_entries[at].item, distance};
        }
        return nearest;
    }

private:
    struct Entry {
        std::int64_t count = 0;
        double size = 0;
        int item = 0;

        auto operator<=>(const Entry&) const = default;
    };

    /// A single number comes round again too easily to be known by itself.
    static bool isOnOtherTrip(const Flow::Item& first, const Flow::Item& second)
    {
        const Dims trips = placeOf(*first.value->node()->graph(), first.position).trips();
        const Dims others = placeOf(*second.value->node()->graph(), second.position).trips();
        return trips.size() == others.size() && trips != others;
    }

    const Flow& m_flow;
    std::vector<Entry> m_entries;
};

} // namespace

Pairing::Pairing(const Flow& flow, const Flow& other, Likeness likeness, std::optional<int> end) : m_flow(flow)
{
    const FingerprintIndex index(other);
    for (const Flow::Item& item : flow.items) {
        m_nearest.push_back(item.fingerprint ? index.nearestTo(item, *item.fingerprint) : Nearest());
        const int nearest = m_nearest.back().item;
        m_hasPartner.push_back(nearest >= 0 && likeness.holds(*item.fingerprint, *other.items[nearest].fingerprint));
    }
    if (end)
        findFrontier(*end);
}

void Pairing::findFrontier(int end)
{
    const std::vector<Flow::Item>& items = m_flow.items;
    std::vector<bool> leadsToEnd(items.size());
    std::vector<bool> isVouchedFor(items.size());
    leadsToEnd[end] = true;
    for (int index = countOf(items) - 1; index >= 0; --index) {
        const Flow::Item& item = items[index];
        // An index, a flag or a row of zeros may be right though what it came from is not.
        const bool vouches =
            item.isFloat && (isVouchedFor[index] || (hasPartner(index) && !item.fingerprint->isUniform()));
        for (const int operand : item.operands) {
            leadsToEnd[operand] = leadsToEnd[operand] || leadsToEnd[index];
            isVouchedFor[operand] = isVouchedFor[operand] || vouches;
        }
    }
    std::vector<bool> isSpoiled(items.size());
    for (int index = 0; index <= end; ++index) {
        const Flow::Item& item = items[index];
        // A gradient of 0 adds nothing to those that follow, so they cannot vouch for it.
        const bool isCutOff = m_flow.pass == Pass::Backward && item.fingerprint && item.fingerprint->size == 0;
        if (!leadsToEnd[index] || (isVouchedFor[index] && !isCutOff) || hasPartner(index))
            continue;
        const bool readsSpoiled = std::ranges::any_of(item.operands, [&](int operand) { return isSpoiled[operand]; });
        isSpoiled[index] = readsSpoiled || item.fingerprint;
        if (isSpoiled[index] && !readsSpoiled)
            m_frontier.push_back(index);
    }
}

std::vector<int> Pairing::partneredSourcesOf(int item) const
{
    std::vector<int> sources;
    std::vector<int> unvisited = m_flow.items[item].operands;
    std::set<int> seen;
    while (!unvisited.empty()) {
        const int index = unvisited.back();
        unvisited.pop_back();
        if (!seen.insert(index).second)
            continue;
        if (hasPartner(index))
            sources.push_back(index);
        else
            std::ranges::copy(m_flow.items[index].operands, std::back_inserter(unvisited));
    }
    return sources;
}

int Pairing::originOf(int item) const
{
    if (const Node* node = m_flow.items[item].node(); m_flow.pass == Pass::Backward || !node || computesElements(*node))
        return item;
    int origin = item;
    std::vector<int> unvisited{item};
    std::set<int> seen;
    while (!unvisited.empty()) {
        const int index = unvisited.back();
        unvisited.pop_back();
        if (hasPartner(index) || !m_flow.items[index].isFloat || !seen.insert(index).second)
            continue;
        origin = m_flow.items[index].fingerprint ? std::min(origin, index) : origin;
        std::ranges::copy(m_flow.items[index].operands, std::back_inserter(unvisited));
    }
    return origin;
}

} // namespace backstep
