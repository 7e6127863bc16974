#include "core/base/Error.h"
#include "core/project/editing/Draft.h"

#include <cmath>

namespace backstep::edits {

Edit sequence(std::string label, std::vector<Edit> steps)
{
    return {std::move(label), [steps = std::move(steps)](Draft& draft) {
                Created all;
                for (const Edit& step : steps) {
                    const Created created = step.change(draft);
                    all.nodes.insert(all.nodes.end(), created.nodes.begin(), created.nodes.end());
                    all.values.insert(all.values.end(), created.values.begin(), created.values.end());
                }
                return all;
            }};
}

Edit followedBy(Edit first, std::function<Edit(const Created&)> next)
{
    return {std::move(first.label), [change = std::move(first.change), next = std::move(next)](Draft& draft) {
                Created created = change(draft);
                next(created).change(draft);
                return created;
            }};
}

Edit placedAt(Edit edit, HandPosition position)
{
    return {std::move(edit.label), [change = std::move(edit.change), position](Draft& draft) {
                Created created = change(draft);
                if (created.nodes.empty() && created.values.empty())
                    return created;
                const Anchor first = created.nodes.empty() ? Anchor{Anchor::Kind::Entry, created.values.front()}
                                                           : Anchor{Anchor::Kind::Node, created.nodes.front()};
                const auto& positions = draft.project.arrangement.positions;
                const HandPosition origin = positions.contains(first) ? positions.at(first) : position;
                std::map<Anchor, std::optional<HandPosition>> moves{{first, position}};
                for (const NodeId node : created.nodes) {
                    if (const auto found = positions.find({Anchor::Kind::Node, node}); found != positions.end())
                        moves.emplace(found->first, HandPosition{found->second.x - origin.x + position.x,
                                                                 found->second.y - origin.y + position.y});
                }
                edits::move(std::move(moves)).change(draft);
                return created;
            }};
}

Edit move(std::map<Anchor, std::optional<HandPosition>> positions)
{
    const bool isReset = std::ranges::none_of(positions, [](const auto& entry) { return entry.second.has_value(); });
    return {isReset ? "Lay out" : "Move", [positions = std::move(positions)](Draft& draft) {
                for (const auto& [anchor, position] : positions) {
                    if (!position)
                        draft.project.arrangement.positions.erase(anchor);
                    else if (!isAnchored(anchor, *draft.project.graph))
                        fail("that is no longer in the graph");
                    else if (!std::isfinite(position->x + position->y))
                        fail("a position must be finite");
                    else
                        draft.project.arrangement.positions[anchor] = *position;
                }
                return Created();
            }};
}

} // namespace backstep::edits
