#include "core/formats/tensorflow/Regions.h"

#include "core/base/Error.h"

namespace backstep::tensorflow {
namespace {

void requireFlowInputs(const NodeDef& node)
{
    const bool takesOne = node.op == "Enter" || node.op == "Exit" || node.op == "NextIteration" ||
                          node.op == "LoopCond" || node.op == "Identity";
    const int count = countOf(node.inputs);
    if ((takesOne && count != 1) || (isSwitch(node) && count != 2) || (node.op == "Merge" && count < 1))
        fail("node '{}' ({}) has {} inputs", node.name, node.op, count);
}

} // namespace

bool isSwitch(const NodeDef& node)
{
    return node.op == "Switch" || node.op == "_SwitchN";
}

bool Region::encloses(const Region* other) const
{
    while (other && other != this)
        other = other->parent;
    return other == this;
}

Regions::Regions(const Body& flat) : m_flat(flat), m_regions(1), m_homes(flat.nodes.size(), &m_regions.front())
{
    std::ranges::for_each(flat.nodes, requireFlowInputs);
    for (const int id : flowOrder())
        m_homes[id] = locate(flat.nodes[id]);
}

bool Regions::carries(const NodeDef& node) const
{
    return node.op == "Merge" &&
           std::ranges::any_of(node.inputs, [&](Ref input) { return m_flat.nodes[input.node].op == "NextIteration"; });
}

/// Each node after those it reads or waits for, but for the way back to a loop's head.
std::vector<int> Regions::flowOrder() const
{
    std::vector<std::vector<int>> followers(m_flat.nodes.size());
    std::vector<int> waitingFor(m_flat.nodes.size());
    std::vector<int> order;
    for (const NodeDef& node : m_flat.nodes) {
        std::vector<int> earlier = node.controls;
        for (const Ref input : node.inputs) {
            if (node.op != "Merge" || m_flat.nodes[input.node].op != "NextIteration")
                earlier.push_back(input.node);
        }
        for (const int id : earlier)
            followers[id].push_back(node.id);
        waitingFor[node.id] = countOf(earlier);
        if (earlier.empty())
            order.push_back(node.id);
    }
    for (std::size_t done = 0; done < order.size(); ++done) {
        for (const int id : followers[order[done]]) {
            if (--waitingFor[id] == 0)
                order.push_back(id);
        }
    }
    for (const NodeDef& node : m_flat.nodes) {
        if (waitingFor[node.id] > 0)
            fail("node '{}' depends on a cycle that is no loop", node.name);
    }
    return order;
}

Region* Regions::addRegion(Region region, const Region* parent)
{
    region.parent = parent;
    region.depth = parent->depth + 1;
    if (region.depth > nestingLimit)
        fail("loops and branches are nested more than {} deep", nestingLimit);
    return &m_regions.emplace_back(region);
}

Ref Regions::behindIdentities(Ref ref) const
{
    while (m_flat.nodes[ref.node].op == "Identity")
        ref = m_flat.nodes[ref.node].inputs.front();
    return ref;
}

const Region* Regions::regionOf(Ref ref)
{
    const NodeDef& node = m_flat.nodes[ref.node];
    const Region* home = m_homes[ref.node];
    if (node.op == "Enter") {
        const auto name = node.attributes.find("frame_name");
        if (name == node.attributes.end() || name->second.texts.empty())
            fail("node '{}' (Enter) names no frame", node.name);
        Region*& frame = m_frames[name->second.texts.front()];
        return frame ? frame : frame = addRegion({.frameName = name->second.texts.front()}, home);
    }
    if (!isSwitch(node) || m_flat.nodes[node.inputs[1].node].op == "LoopCond")
        return home;
    const Ref selector = behindIdentities(node.inputs[1]);
    Region*& side = m_sides[{home, selector, ref.output}];
    return side ? side
                : side = addRegion({.selector = selector, .side = ref.output, .isCase = node.op != "Switch"}, home);
}

const Region* Regions::deepestInputOf(const NodeDef& node)
{
    const Region* deepest = root();
    const auto consider = [&](const Region* region) { deepest = region->depth > deepest->depth ? region : deepest; };
    for (const Ref input : node.inputs) {
        if (m_flat.nodes[input.node].op != "NextIteration")
            consider(regionOf(input));
    }
    if (node.op == "Merge")
        return deepest;
    for (const int id : node.controls)
        consider(isSwitch(m_flat.nodes[id]) ? m_homes[id] : regionOf({id}));
    return deepest;
}

const Region* Regions::locate(const NodeDef& node)
{
    const Region* region = deepestInputOf(node);
    const bool leaves = node.op == "Exit" || (node.op == "Merge" && !carries(node) && region->selector);
    return leaves && region->parent ? region->parent : region;
}

} // namespace backstep::tensorflow
