#pragma once

#include "core/formats/tensorflow/Definitions.h"

#include <deque>

namespace backstep::tensorflow {

/// The part of a flat graph that runs together: all of it, a loop's frame, or one side of a predicate.
struct Region {
    const Region* parent = nullptr;
    int depth = 0;
    /// Of a frame.
    std::string_view frameName;
    /// Of a side: what it depends on, and the output of the switches that leads into it.
    std::optional<Ref> selector;
    int side = 0;
    /// Whether those are of the kind that takes an index, as opposed to a boolean.
    bool isCase = false;

    bool encloses(const Region* other) const;
};

/// Works out where each node of a graph runs, from its Enter, Exit, Switch and Merge nodes.
class Regions {
public:
    explicit Regions(const Body& flat);

    const Region* root() const { return &m_regions.front(); }
    /// Where the node's outputs are, except that Enter and a branch's Switch count as outside what they lead into.
    const Region* homeOf(int id) const { return m_homes[id]; }
    /// Where one that reads this is.
    const Region* regionOf(Ref ref);
    /// Whether it is the Merge at the head of a loop.
    bool carries(const NodeDef& node) const;

private:
    std::vector<int> flowOrder() const;
    const Region* deepestInputOf(const NodeDef& node);
    const Region* locate(const NodeDef& node);
    Region* addRegion(Region region, const Region* parent);
    Ref behindIdentities(Ref ref) const;

    const Body& m_flat;
    std::deque<Region> m_regions;
    std::vector<const Region*> m_homes;
    std::map<std::string_view, Region*> m_frames;
    std::map<std::tuple<const Region*, Ref, int>, Region*> m_sides;
};

bool isSwitch(const NodeDef& node);

} // namespace backstep::tensorflow
