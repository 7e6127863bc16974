#include "core/runtime/machine/Position.h"

#include "core/base/Error.h"
#include "core/ir/Frames.h"

#include <fmt/format.h>

namespace backstep {
namespace {

template <typename T>
int positionIn(const std::vector<T*>& items, const T* item)
{
    return static_cast<int>(std::ranges::find(items, item) - items.begin());
}

/// The gap before `node` runs, or after it has.
Position gapBeside(const Node& node, DimsRef trips, Pass pass, bool hasRun)
{
    const bool isInBackward = isInBackwardBlock(*node.block());
    const bool after = hasRun == (isInBackward || pass == Pass::Forward);
    const std::size_t loopCount = enclosingLoops(*node.block()).size();
    if (trips.size() != loopCount)
        fail("{} is inside {} loop{}, but {} trip{} given", node.name(), loopCount, loopCount == 1 ? "" : "s",
             trips.size(), trips.size() == 1 ? " was" : "s were");
    Position position{isInBackward ? Pass::Backward : pass, {}};
    std::size_t tripsLeft = trips.size();
    for (const Node* inner = &node; inner; inner = inner->block()->owner()) {
        const Block* block = inner->block();
        const Node* owner = block->owner();
        Position::Level level;
        level.index = inner == block->paramNode() ? 0 : positionIn(block->nodes(), inner);
        if (inner == &node && after && inner != block->paramNode() && inner != block->returnNode())
            ++level.index;
        level.isBackwardBlock = roleOf(*block) == BlockRole::Backward;
        if (owner)
            level.block = positionIn(owner->blocks(), block);
        if (owner && owner->op() == op::While)
            level.trip = trips[--tripsLeft];
        position.levels.insert(position.levels.begin(), level);
    }
    return position;
}

} // namespace

std::strong_ordering Position::operator<=>(const Position& other) const
{
    if (pass != other.pass)
        return pass <=> other.pass;
    if (pass == Pass::Forward)
        return levels <=> other.levels;
    for (std::size_t depth = 0; depth < std::min(levels.size(), other.levels.size()); ++depth) {
        if (levels[depth].isBackwardBlock && other.levels[depth].isBackwardBlock)
            return levels <=> other.levels;
        if (levels[depth] != other.levels[depth])
            break;
    }
    return other.levels <=> levels;
}

Pass Position::localPass() const
{
    return std::ranges::any_of(levels, &Level::isBackwardBlock) ? Pass::Forward : pass;
}

Pass Place::localPass() const
{
    return isInBackwardBlock(*block) ? Pass::Forward : pass;
}

Dims Place::trips() const
{
    Dims result;
    for (const Loop& loop : loops)
        result.push_back(loop.trip);
    return result;
}

std::string Place::describeTrips() const
{
    std::vector<std::string> parts{pass == Pass::Forward ? "forward" : "backward"};
    for (const Loop& loop : loops)
        parts.push_back(fmt::format("{} trip {}", loop.node->name(), loop.trip));
    return fmt::format("{}", fmt::join(parts, ", "));
}

std::string Place::toString() const
{
    if (node)
        return fmt::format("{}: {}", describeTrips(), describeNode(*node));
    const Node* owner = block->owner();
    if (!owner)
        return describeTrips() + ": at the start";
    const bool isFirstBlock = block == owner->blocks().front();
    if (owner->op() == op::While)
        return describeTrips() + (isFirstBlock ? ": entering the predicate" : ": entering the body");
    if (owner->op() == op::CustomGradient)
        return fmt::format("{}: entering the {} block of {}", describeTrips(), isFirstBlock ? "forward" : "backward",
                           owner->name());
    const std::string_view branch = isFirstBlock ? "the then branch of " : "the else branch of ";
    return fmt::format("{}: entering {}{}", describeTrips(), owner->op() == op::If ? branch : "", owner->name());
}

std::string describeNode(const Node& node)
{
    std::string text = node.name() == node.op() ? node.name() : fmt::format("{} {}", node.op(), node.name());
    const std::string location = node.provenance().location();
    return location.empty() ? text : fmt::format("{} ({})", text, location);
}

Place placeOf(const Graph& graph, const Position& position)
{
    Place place{position.pass, graph.root()};
    for (std::size_t depth = 1; depth < position.levels.size(); ++depth) {
        const Node* owner = place.block->nodes().at(position.levels[depth - 1].index);
        place.block = owner->blocks().at(position.levels[depth].block);
        if (owner->op() == op::While)
            place.loops.push_back({owner, position.levels[depth].trip});
    }
    const int index = position.levels.back().index - (position.localPass() == Pass::Forward ? 1 : 0);
    if (index >= 0 && index < countOf(place.block->nodes()))
        place.node = place.block->nodes()[index];
    return place;
}

std::vector<const Node*> enclosingLoops(const Block& block)
{
    std::vector<const Node*> loops;
    for (const Node* owner = block.owner(); owner; owner = owner->block()->owner()) {
        if (owner->op() == op::While)
            loops.insert(loops.begin(), owner);
    }
    return loops;
}

Position positionAfter(const Node& node, DimsRef trips, Pass pass)
{
    return gapBeside(node, trips, pass, true);
}

Position positionBefore(const Node& node, DimsRef trips, Pass pass)
{
    return gapBeside(node, trips, pass, false);
}

} // namespace backstep
