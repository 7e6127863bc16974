#include "ui/canvas/layout/Channels.h"

#include <algorithm>
#include <cstdlib>

namespace backstep::canvas {
namespace {

/// Ordering is quadratic. Beyond this many bends, they take the channels in turn.
constexpr int MostOrderedBends = 64;
constexpr int CrowdedChannels = 16;
/// Level wires nearer than this look like one.
constexpr int Clearance = 5;

struct Span {
    int top = 0;
    int bottom = 0;

    explicit Span(const Bend& bend)
        : top(std::min(bend.from, std::ranges::min(bend.to))), bottom(std::max(bend.from, std::ranges::max(bend.to)))
    {
    }

    bool isCrossedAt(int y) const { return top < y && y < bottom; }
    bool meets(const Span& other) const { return top < other.bottom + Clearance && other.top < bottom + Clearance; }
};

int costOfOrder(const Bend& left, const Bend& right)
{
    // Overlapping wires mislead the reader, so they cost far more than a crossing.
    constexpr int overlapCost = 20;
    int cost = Span(left).isCrossedAt(right.from) ? 1 : 0;
    const Span rightSpan(right);
    for (const int y : left.to)
        cost += std::abs(y - right.from) < Clearance ? overlapCost : static_cast<int>(rightSpan.isCrossedAt(y));
    return cost;
}

std::vector<int> orderBends(const std::vector<Bend>& bends)
{
    std::vector<int> order;
    // Each is inserted at its best place, and then once more among all the others.
    for (int turn = 0; turn < 2 * std::ssize(bends); ++turn) {
        const int moved = turn % static_cast<int>(bends.size());
        std::erase(order, moved);
        std::vector<int> costs{0};
        for (const int other : order)
            costs.push_back(costs.back() + costOfOrder(bends[other], bends[moved]) -
                            costOfOrder(bends[moved], bends[other]));
        order.insert(order.begin() + (std::ranges::min_element(costs) - costs.begin()), moved);
    }
    return order;
}

} // namespace

std::vector<int> assignChannels(const std::vector<Bend>& bends)
{
    std::vector<int> channels(bends.size());
    if (bends.size() > MostOrderedBends) {
        for (int bend = 0; bend < std::ssize(bends); ++bend)
            channels[bend] = bend % CrowdedChannels;
        return channels;
    }
    const std::vector<int> order = orderBends(bends);
    for (auto right = order.begin(); right != order.end(); ++right) {
        const Bend& bend = bends[*right];
        for (auto left = order.begin(); left != right; ++left) {
            // Wires that join at one socket from above and from below can meet in one channel.
            const bool joins = bends[*left].to.size() == 1 && bend.to == bends[*left].to &&
                               (bend.from < bend.to[0]) != (bends[*left].from < bend.to[0]);
            if (!joins && Span(bends[*left]).meets(Span(bend)))
                channels[*right] = std::max(channels[*right], channels[*left] + 1);
        }
    }
    return channels;
}

} // namespace backstep::canvas
