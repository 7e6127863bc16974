#include "ui/canvas/layout/Rewiring.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace backstep::canvas {
namespace {

/// The old route with its longest level stretch made to fit the new ends. Empty if that is not enough.
Route stretched(Route route, const QPointF& from, const QPointF& to)
{
    if (route.empty() || route[0].y() != route[1].y() || from.y() - route.front().y() != to.y() - route.back().y())
        return {};
    std::size_t longest = 1;
    for (std::size_t at = 3; at < route.size(); at += 2) {
        if (route[at].x() - route[at - 1].x() > route[longest].x() - route[longest - 1].x())
            longest = at;
    }
    const QPointF before = from - route.front();
    const QPointF after = to - route.back();
    for (std::size_t at = 0; at < route.size(); ++at)
        route[at] += at < longest ? before : after;
    constexpr double shortestStretch = 12;
    return route[longest].x() - route[longest - 1].x() >= shortestStretch ? route : Route{};
}

/// For each edge, a route straight down if its target is stacked under its source, and else an empty one.
std::vector<Route> hangingRoutes(const LayoutProblem& problem, const std::vector<QRectF>& boxes, const Router& router)
{
    std::map<int, std::vector<int>> edgesByTarget;
    for (int index = 0; index < std::ssize(problem.edges); ++index) {
        const LayoutProblem::Edge& edge = problem.edges[index];
        if (problem.boxes[edge.from].canStack && problem.boxes[edge.to].canStack &&
            hangsUnder(boxes[edge.to], boxes[edge.from]))
            edgesByTarget[edge.to].push_back(index);
    }
    std::vector<Route> routes(problem.edges.size());
    for (const auto& [target, edges] : edgesByTarget) {
        for (int place = 0; place < std::ssize(edges); ++place) {
            const QRectF& upper = boxes[problem.edges[edges[place]].from];
            const double width = std::min(upper.width(), boxes[target].width());
            const double x = upper.left() + std::floor(width * (place + 1) / static_cast<double>(edges.size() + 1));
            if (const Route route{{x, upper.bottom()}, {x, boxes[target].top()}}; router.avoidsBoxes(route))
                routes[edges[place]] = route;
        }
    }
    return routes;
}

} // namespace

void rewire(const LayoutProblem& problem, const PlacementHints& hints, Placement& placement)
{
    const std::vector<QRectF>& boxes = placement.boxes;
    Obstacles obstacles;
    for (int box = 0; box < std::ssize(boxes); ++box)
        obstacles.add(boxes[box], box);
    // Clear of the frame's border at the sides, and of its header.
    Router router(obstacles, placement.bounds.adjusted(20, -2, -20, 200));

    const auto startOf = [&](const LayoutProblem::Edge& edge) {
        return boxes[edge.from].topRight() + QPointF(0, edge.fromY);
    };
    const auto endOf = [&](const LayoutProblem::Edge& edge) { return boxes[edge.to].topLeft() + QPointF(0, edge.toY); };
    std::map<std::pair<int, int>, int> sources;
    const auto sourceOf = [&](const LayoutProblem::Edge& edge) {
        return sources.try_emplace({edge.from, edge.fromY}, static_cast<int>(sources.size())).first->second;
    };

    placement.routes = hangingRoutes(problem, boxes, router);
    std::vector<int> unrouted;
    for (int index = 0; index < std::ssize(problem.edges); ++index) {
        const LayoutProblem::Edge& edge = problem.edges[index];
        Route& route = placement.routes[index];
        if (route.empty())
            route = stretched(hints.routes[index], startOf(edge), endOf(edge));
        if (!route.empty() && router.avoidsBoxes(route))
            router.occupy(route, sourceOf(edge));
        else
            unrouted.push_back(index);
    }
    // Straight wires are routed first, since a detour shows most on them, and then short ones, which have the fewest
    // routes.
    std::ranges::stable_sort(unrouted, {}, [&](int index) {
        const QPointF span = endOf(problem.edges[index]) - startOf(problem.edges[index]);
        return std::pair(span.y() != 0, span.manhattanLength());
    });
    for (const int index : unrouted)
        router.reserve(startOf(problem.edges[index]), endOf(problem.edges[index]), sourceOf(problem.edges[index]));
    for (const int index : unrouted) {
        const LayoutProblem::Edge& edge = problem.edges[index];
        placement.routes[index] = router.find(startOf(edge), endOf(edge), sourceOf(edge));
    }
    for (const Route& route : placement.routes) {
        for (const QPointF& point : route)
            placement.bounds.setBottom(std::max(placement.bounds.bottom(), point.y()));
    }
}

} // namespace backstep::canvas
