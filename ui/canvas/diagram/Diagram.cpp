#include "ui/canvas/diagram/Diagram.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <set>

namespace backstep::canvas {

namespace {

constexpr std::array<std::pair<Key::Kind, Anchor::Kind>, 4> AnchorKinds{{{Key::Kind::Node, Anchor::Kind::Node},
                                                                         {Key::Kind::Group, Anchor::Kind::Group},
                                                                         {Key::Kind::Entry, Anchor::Kind::Entry},
                                                                         {Key::Kind::Exit, Anchor::Kind::Exit}}};

} // namespace

Key Key::of(const Anchor& anchor)
{
    const auto* kinds = std::ranges::find(AnchorKinds, anchor.kind, [](const auto& pair) { return pair.second; });
    return {kinds->first, anchor.id, anchor.detail};
}

Anchor Key::anchor() const
{
    const auto* kinds = std::ranges::find(AnchorKinds, kind, [](const auto& pair) { return pair.first; });
    assert(kinds != AnchorKinds.end());
    return {kinds->second, id, detail};
}

bool Box::isUnwired() const
{
    return std::ranges::count(connectors, Connector::Kind::Unwired, &Connector::kind) > 0;
}

const Section& Diagram::sectionOf(int box) const
{
    return *std::ranges::find_if(boxes[boxes[box].parent].sections, [box](const Section& section) {
        return std::ranges::find(section.boxes, box) != section.boxes.end();
    });
}

const Section* Diagram::sectionOf(const Block& block) const
{
    const int frame = block.owner() ? boxOfNode[block.owner()->id()] : 0;
    if (frame < 0)
        return nullptr;
    const auto found = std::ranges::find(boxes[frame].sections, &block, &Section::contents);
    return found == boxes[frame].sections.end() ? nullptr : &*found;
}

int Diagram::find(const Key& key) const
{
    const auto found = std::ranges::find(boxes, key, &Box::key);
    return key.kind == Key::Kind::None || found == boxes.end() ? -1 : static_cast<int>(found - boxes.begin());
}

int Diagram::standIn(const Node& node) const
{
    if (boxOfNode[node.id()] >= 0)
        return boxOfNode[node.id()];
    std::vector<const Node*> queue{&node};
    std::set<const Node*> seen{&node};
    for (std::size_t next = 0; next < queue.size(); ++next) {
        if (const int box = boxOfNode[queue[next]->id()]; box >= 0)
            return box;
        for (const Value* output : queue[next]->outputs()) {
            for (const Use& use : output->uses()) {
                if (seen.insert(use.user).second)
                    queue.push_back(use.user);
            }
        }
    }
    const Node* owner = node.block()->owner();
    return owner ? standIn(*owner) : -1;
}

} // namespace backstep::canvas
