#pragma once

#include "core/diagnosis/comparison/Flow.h"

namespace backstep {

/// For each item of one flow, the item of another that holds the same elements, in whatever layout.
class Pairing {
public:
    struct Nearest {
        int item = -1;
        double distance = std::numeric_limits<double>::infinity();
    };

    /// `end` is the item that is known to differ.
    Pairing(const Flow& flow, const Flow& other, Likeness likeness, std::optional<int> end);

    /// The most alike of the other flow's items of that size, however far.
    const Nearest& nearestTo(int item) const { return m_nearest[item]; }
    bool hasPartner(int item) const { return m_hasPartner[item]; }
    /// The items on the way to `end` that have no partner, from which nothing follows that has one, and that read no
    /// other such item. The differences begin at these. In the order of the flow.
    const std::vector<int>& frontier() const { return m_frontier; }
    /// The items with partners that an item reads, directly or through items that need none.
    std::vector<int> partneredSourcesOf(int item) const;
    /// An item may differ only in that it gathers elements which differ. Gives the item where those were computed.
    int originOf(int item) const;

private:
    void findFrontier(int end);

    const Flow& m_flow;
    std::vector<Nearest> m_nearest;
    std::vector<bool> m_hasPartner;
    std::vector<int> m_frontier;
};

} // namespace backstep
