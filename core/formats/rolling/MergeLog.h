#pragma once

#include "core/formats/rolling/Rolling.h"

namespace backstep::rolling {

/// Remembers which node, or which value, became which on what trip, from the innermost loop outwards.
class MergeLog {
public:
    /// `from` is now `into`, on `trip` of a new loop if there is one. What stays must be merged into itself first.
    /// Whatever has been merged into another already keeps that.
    void merge(int from, int into, std::optional<std::int64_t> trip = {});
    Instance find(int id) const;

private:
    /// One stage in the life of an id. The last of a chain has no `next`.
    struct Link {
        int id = 0;
        int next = -1;
        std::optional<std::int64_t> trip;
    };
    struct Chain {
        int first = -1;
        int last = -1;
    };

    int lastLinkOf(int id);

    std::vector<Link> m_links;
    std::vector<Chain> m_chains;
};

} // namespace backstep::rolling
