#include "ui/canvas/layout/Router.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <queue>

namespace backstep::canvas {
namespace {

/// How far a wire runs from a socket before it may turn, and keeps from a box that it passes.
constexpr double Stub = 12;
/// The least that a wire runs before it turns, where the gap is crowded.
constexpr double ShortestStub = 5;
constexpr double WireSpacing = 7;
/// Nearer than this, two wires look like one.
constexpr double WireClearance = 4;
constexpr double SearchMargin = 140;
// Each cost is given as the length of wire that is as bad.
constexpr double BendCost = 30;
constexpr double CrossingCost = 25;
constexpr double CrampedCost = 80;
constexpr double OverlapCost = 600;
constexpr double TurningBackCost = 20 * OverlapCost;
/// These limit the grid points searched, for one wire and for all of them, to about a tenth of a second.
constexpr std::size_t LargestGrid = 60'000;
constexpr std::size_t MostSearchedPoints = 1'500'000;
constexpr double Blocked = std::numeric_limits<double>::infinity();

QRectF spanOf(const QPointF& from, const QPointF& to)
{
    return QRectF(from, to).normalized();
}

Route withoutIdlePoints(const Route& points)
{
    Route route;
    for (const QPointF& point : points) {
        const std::size_t count = route.size();
        if (count >= 2 && (route[count - 2].x() == point.x() || route[count - 2].y() == point.y()))
            route.back() = point;
        else
            route.push_back(point);
    }
    return route;
}

/// The crossings of the lines along which a wire may run.
class Lattice {
public:
    Lattice(std::vector<double> xs, std::vector<double> ys) : m_xs(sorted(std::move(xs))), m_ys(sorted(std::move(ys)))
    {
    }

    std::size_t size() const { return m_xs.size() * m_ys.size(); }
    QPointF point(int index) const { return {m_xs[index % width()], m_ys[index / width()]}; }

    int indexOf(const QPointF& point) const
    {
        return static_cast<int>((std::ranges::lower_bound(m_ys, point.y()) - m_ys.begin()) * width() +
                                (std::ranges::lower_bound(m_xs, point.x()) - m_xs.begin()));
    }

    /// Headings are right, down, left and up. -1 at the edge.
    int neighbour(int index, int heading) const
    {
        const int column = index % width() + std::array{1, 0, -1, 0}.at(heading);
        const int row = index / width() + std::array{0, 1, 0, -1}.at(heading);
        return column < 0 || column >= width() || row < 0 || row >= std::ssize(m_ys) ? -1 : row * width() + column;
    }

private:
    static std::vector<double> sorted(std::vector<double> lines)
    {
        std::ranges::sort(lines);
        lines.erase(std::ranges::unique(lines).begin(), lines.end());
        return lines;
    }

    int width() const { return static_cast<int>(m_xs.size()); }

    std::vector<double> m_xs;
    std::vector<double> m_ys;
};

/// A* over points and headings. Both ends are passed heading right. Empty if there is no way.
Route cheapestWay(const Lattice& lattice, const QPointF& start, const QPointF& goal,
                  const std::function<double(const QPointF&, const QPointF&)>& costOf)
{
    std::vector<double> costs(4 * lattice.size(), Blocked);
    std::vector<int> previous(costs.size(), -1);
    std::vector<bool> isSettled(costs.size());
    std::priority_queue<std::pair<double, int>, std::vector<std::pair<double, int>>, std::greater<>> queue;
    const int target = lattice.indexOf(goal);
    costs[4 * lattice.indexOf(start)] = 0;
    queue.emplace(0, 4 * lattice.indexOf(start));
    while (!queue.empty() && queue.top().second / 4 != target) {
        const int state = queue.top().second;
        queue.pop();
        if (isSettled[state])
            continue;
        isSettled[state] = true;
        for (const int turn : {0, 1, 3}) {
            const int heading = (state + turn) % 4;
            const int next = lattice.neighbour(state / 4, heading);
            if (next < 0 || (next == target && heading == 2))
                continue;
            const int bends = static_cast<int>(turn != 0) + static_cast<int>(next == target && heading != 0);
            const double cost = costs[state] + bends * BendCost + costOf(lattice.point(state / 4), lattice.point(next));
            if (cost < costs[4 * next + heading]) {
                costs[4 * next + heading] = cost;
                previous[4 * next + heading] = state;
                queue.emplace(cost + (goal - lattice.point(next)).manhattanLength() / 2, 4 * next + heading);
            }
        }
    }
    Route way;
    for (int state = queue.empty() ? -1 : queue.top().second; state >= 0; state = previous[state])
        way.push_back(lattice.point(state / 4));
    std::ranges::reverse(way);
    return way;
}

} // namespace

Route plainRoute(const QPointF& from, const QPointF& to)
{
    const QPointF middle = ((from + to) / 2).toPoint();
    if (to.x() - from.x() >= 2 * Stub)
        return from.y() == to.y() ? Route{from, to} : Route{from, {middle.x(), from.y()}, {middle.x(), to.y()}, to};
    const double y = std::abs(to.y() - from.y()) > 5 * Stub ? middle.y() : std::max(from.y(), to.y()) + 3 * Stub;
    return {from, from + QPointF(Stub, 0), {from.x() + Stub, y}, {to.x() - Stub, y}, to - QPointF(Stub, 0), to};
}

bool Router::avoidsBoxes(const Route& route) const
{
    for (std::size_t at = 1; at < route.size(); ++at) {
        // A route's ends touch their own boxes, so clearance is required only at the sides of each segment.
        const bool isLevel = route[at - 1].y() == route[at].y();
        const QMarginsF room = isLevel ? QMarginsF(0, 5, 0, 5) : QMarginsF(5, 0, 5, 0);
        if (!m_boxes.within(spanOf(route[at - 1], route[at]) + room).empty())
            return false;
    }
    return true;
}

void Router::occupy(const Route& route, int source)
{
    for (std::size_t at = 1; at < route.size(); ++at)
        m_stretches.add(spanOf(route[at - 1], route[at]), source);
}

void Router::reserve(const QPointF& from, const QPointF& to, int source)
{
    occupy({from, from + QPointF(ShortestStub, 0)}, source);
    occupy({to - QPointF(ShortestStub, 0), to}, source);
}

Router::Traffic Router::trafficOn(const QPointF& from, const QPointF& to, int source) const
{
    const bool isLevel = from.y() == to.y();
    const QRectF span = spanOf(from, to);
    const QMarginsF reach =
        isLevel ? QMarginsF(0, WireClearance, 0.5, WireClearance) : QMarginsF(WireClearance, 0, WireClearance, 0.5);
    Traffic traffic;
    for (const auto& [other, owner] : m_stretches.within(span + reach)) {
        const bool isParallel = (other.height() == 0) == isLevel;
        if (owner != source)
            traffic.cost += isParallel ? OverlapCost : CrossingCost;
        else if (isParallel && (isLevel ? other.top() == span.top() : other.left() == span.left()))
            traffic.sharedLength = std::max(
                traffic.sharedLength, std::min(other.right(), span.right()) - std::max(other.left(), span.left()) +
                                          std::min(other.bottom(), span.bottom()) - std::max(other.top(), span.top()));
    }
    return traffic;
}

/// Finds a route with at most one vertical segment that is clear of everything. It is empty if there is none.
Route Router::findDirect(const QPointF& from, const QPointF& to, int source) const
{
    if (from.y() == to.y() && from.x() < to.x())
        return avoidsBoxes({from, to}) && trafficOn(from, to, source).cost < OverlapCost ? Route{from, to} : Route{};
    std::vector<double> channels;
    for (const auto& [stretch, owner] : m_stretches.within(spanOf(from, to).adjusted(0, -1, 0, 1))) {
        if (owner == source && stretch.width() == 0)
            channels.push_back(stretch.left());
    }
    // Near the target, so that the long stretch can be shared and labelled.
    const double first = std::max(std::round((from.x() + to.x()) / 2), to.x() - 4 * Stub);
    for (const int step : {0, 1, -1, 2, -2, 3, -3, 4, -4})
        channels.push_back(first + step * WireSpacing);
    channels.insert(channels.end(), {from.x() + 2 * Stub, from.x() + Stub, to.x() - Stub});

    Route best;
    double lowest = OverlapCost / 2;
    for (const double x : channels) {
        const Route route{from, {x, from.y()}, {x, to.y()}, to};
        if (x < from.x() + Stub || x > to.x() - Stub || !avoidsBoxes(route))
            continue;
        double cost = 0;
        for (std::size_t at = 1; at < route.size(); ++at)
            cost += trafficOn(route[at - 1], route[at], source).cost;
        if (cost < lowest) {
            lowest = cost;
            best = route;
        }
    }
    return best;
}

Route Router::search(const QPointF& from, const QPointF& to, int source)
{
    const QPointF start = from + QPointF(ShortestStub, 0);
    const QPointF goal = to - QPointF(ShortestStub, 0);
    QRectF window = spanOf(start, goal) + QMarginsF(1, 1, 1, 1) * SearchMargin;
    for (const Obstacles::Entry& box : m_boxes.within(window))
        window |= box.rect + QMarginsF(3, 3, 3, 3) * Stub;

    std::vector<double> xs{start.x(), from.x() + Stub, to.x() - Stub, goal.x()};
    std::vector<double> ys{start.y(), goal.y()};
    const auto offer = [&](const QRectF& rect, double distance) {
        for (const double x : {rect.left() - distance, rect.right() + distance}) {
            if (x >= std::max(m_bounds.left(), window.left()) && x <= std::min(m_bounds.right(), window.right()))
                xs.push_back(x);
        }
        for (const double y : {rect.top() - distance, rect.bottom() + distance}) {
            if (y >= std::max(m_bounds.top(), window.top()) && y <= std::min(m_bounds.bottom(), window.bottom()))
                ys.push_back(y);
        }
    };
    for (const Obstacles::Entry& box : m_boxes.within(window))
        offer(box.rect, Stub);
    for (const auto& [stretch, owner] : m_stretches.within(window))
        offer(stretch, owner == source ? 0 : WireSpacing);

    const Lattice lattice(std::move(xs), std::move(ys));
    if (lattice.size() > LargestGrid || m_searchedPoints > MostSearchedPoints)
        return {};
    m_searchedPoints += lattice.size();
    Route way = cheapestWay(lattice, start, goal, [&](const QPointF& one, const QPointF& other) {
        const QRectF span = spanOf(one, other);
        if (!m_boxes.within(span + QMarginsF(ShortestStub, 8, ShortestStub, 8)).empty())
            return Blocked;
        const bool isCramped = span.width() == 0 && !m_boxes.within(span + QMarginsF(9, 0, 9, 0)).empty();
        const bool turnsBack = other.x() < one.x() && start.x() < goal.x();
        const Traffic traffic = trafficOn(one, other, source);
        return (other - one).manhattanLength() - traffic.sharedLength / 2 + traffic.cost +
               (isCramped ? CrampedCost : 0) + (turnsBack ? TurningBackCost : 0);
    });
    if (way.empty())
        return {};
    way.insert(way.begin(), from);
    way.push_back(to);
    return withoutIdlePoints(way);
}

Route Router::find(const QPointF& from, const QPointF& to, int source)
{
    Route route = findDirect(from, to, source);
    if (route.empty())
        route = search(from, to, source);
    if (route.empty())
        route = plainRoute(from, to);
    occupy(route, source);
    return route;
}

} // namespace backstep::canvas
