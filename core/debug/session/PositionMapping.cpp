#include "core/debug/session/PositionMapping.h"

#include "core/ir/Frames.h"

namespace backstep {

Position endOfTrip(const Node& loop, DimsRef trips, Pass pass)
{
    const Block& body = *loop.blocks().back();
    return positionAfter(*(pass == Pass::Forward || isInBackwardBlock(body) ? body.returnNode() : body.paramNode()),
                         trips, pass);
}

Position rewindToVisibleNode(const Graph& graph, Position position, const std::set<NodeId>& hiddenNodes)
{
    for (Place place = placeOf(graph, position); place.node; place = placeOf(graph, position)) {
        if (place.node->op() != op::Constant && !hiddenNodes.contains(place.node->id()))
            break;
        position = positionBefore(*place.node, place.trips(), place.pass);
    }
    return position;
}

Position mapPosition(const Graph& edited, const Graph& former, Position position)
{
    if (position == Position::end())
        return position;
    for (;;) {
        const Place place = placeOf(former, position);
        const Block& block = *place.block;
        const Node* entry = place.localPass() == Pass::Forward ? block.paramNode() : block.returnNode();
        if (const Node* kept = edited.node((place.node ? place.node : entry)->id())) {
            Dims trips;
            for (const Node* loop : enclosingLoops(*kept->block())) {
                const auto same = std::ranges::find_if(
                    place.loops, [&](const Place::Loop& around) { return around.node->id() == loop->id(); });
                trips.push_back(same == place.loops.end() ? 0 : same->trip);
            }
            return positionAfter(*kept, trips, place.pass);
        }
        if (!place.node && !block.owner())
            return {};
        const Node& gone = place.node ? *place.node : *block.owner();
        Dims trips = place.trips();
        trips.resize(enclosingLoops(*gone.block()).size());
        position = positionBefore(gone, trips, place.pass);
    }
}

} // namespace backstep
