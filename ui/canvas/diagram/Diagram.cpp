#include "ui/canvas/diagram/Diagram.h"

#include <algorithm>
#include <set>

namespace backstep::canvas {

int Diagram::find(const Key& key) const
{
    const auto found = std::ranges::find(boxes, key, &Box::key);
    return key.kind == Key::Kind::None || found == boxes.end() ? -1 : static_cast<int>(found - boxes.begin());
}

int Diagram::standIn(const Node& node) const
{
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
