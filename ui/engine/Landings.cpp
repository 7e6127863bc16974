#include "ui/engine/Landings.h"

namespace backstep::ui {

Position endOfTrip(const Node& loop, DimsRef trips, Pass pass)
{
    const Block& body = *loop.blocks().back();
    return positionAfter(*(pass == Pass::Forward ? body.returnNode() : body.paramNode()), trips, pass);
}

Position afterShownNode(const Graph& graph, Position position, const std::set<NodeId>& hiddenNodes)
{
    for (Place place = placeOf(graph, position); place.node; place = placeOf(graph, position)) {
        if (place.node->op() != op::Constant && !hiddenNodes.contains(place.node->id()))
            break;
        position = positionBefore(*place.node, place.trips(), place.pass);
    }
    return position;
}

} // namespace backstep::ui
