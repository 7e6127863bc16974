#include "ui/timeline/Lanes.h"

#include "core/debug/session/PositionMapping.h"
#include "core/ir/Frames.h"

#include <cmath>

namespace backstep::ui {
namespace {

constexpr std::size_t mostRememberedExecutions = 4096;
constexpr double gapBetweenPasses = 0.008;

/// Loops get most of the room, and long ones more than short ones.
void spread(std::span<Segment> segments, double begin, double end)
{
    const auto sizeOf = [](const Segment& segment) { return std::sqrt(static_cast<double>(segment.cellCount)); };
    double loops = 0;
    double nodes = 0;
    for (const Segment& segment : segments)
        (segment.loop ? loops : nodes) += sizeOf(segment);
    const double shareOfNodes = loops == 0 ? 1 : std::min(0.16, 0.4 * nodes / (nodes + loops));
    double x = begin;
    for (Segment& segment : segments) {
        segment.begin = x;
        x += (end - begin) * sizeOf(segment) * (segment.loop ? (1 - shareOfNodes) / loops : shareOfNodes / nodes);
        segment.end = x;
    }
}

} // namespace

std::int64_t Segment::cellAt(double x) const
{
    return std::clamp<std::int64_t>(static_cast<std::int64_t>((x - begin) / cellWidth()), 0, cellCount - 1);
}

Position Segment::positionOf(std::int64_t cell) const
{
    if (!loop)
        return positionAfter(*nodes[cell], outerTrips, pass);
    Dims trips = outerTrips;
    trips.push_back(indexOf(cell));
    return endOfTrip(*loop, trips, pass);
}

Position Segment::startOf(std::int64_t cell) const
{
    if (!loop)
        return positionBefore(*nodes[cell], outerTrips, pass);
    return cell == 0 ? positionBefore(*loop, outerTrips, pass) : positionOf(cell - 1);
}

const Segment* Lane::segmentAt(double x) const
{
    if (segments.empty())
        return nullptr;
    const auto found = std::ranges::upper_bound(segments, x, {}, &Segment::end);
    return found == segments.end() ? &segments.back() : &*found;
}

std::optional<double> Lane::locate(const Position& position) const
{
    for (const Segment& segment : segments) {
        if (position <= segment.startOf(0))
            return segment.begin;
        if (segment.positionOf(segment.cellCount - 1) < position)
            continue;
        std::int64_t low = 0;
        for (std::int64_t high = segment.cellCount - 1; low < high;) {
            const std::int64_t middle = low + (high - low) / 2;
            if (segment.positionOf(middle) < position)
                low = middle + 1;
            else
                high = middle;
        }
        return segment.cellBegin(low) + segment.cellWidth() / 2;
    }
    return segments.empty() ? std::nullopt : std::optional(segments.back().end);
}

struct LaneBuilder::Sources {
    const Snapshot& snapshot;
    const Inference* inference;
    const std::set<NodeId>& skippedNodes;
};

std::vector<Lane> LaneBuilder::build(const Graph& graph, const Snapshot& snapshot, const Inference* inference,
                                     const std::set<NodeId>& skippedNodes)
{
    if (m_tripCounts.size() > mostRememberedExecutions)
        reset();
    const Sources sources{snapshot, inference, skippedNodes};
    std::vector<Segment> both;
    std::vector<Segment> backward;
    collect(sources, *graph.root(), {}, Pass::Forward, both);
    collect(sources, *graph.root(), {}, Pass::Backward, backward);
    spread(both, 0, 0.5 - gapBetweenPasses / 2);
    spread(backward, 0.5 + gapBetweenPasses / 2, 1);
    both.insert(both.end(), backward.begin(), backward.end());

    std::vector<Lane> lanes{{both}};
    Dims trips;
    for (const Place::Loop& around : placeOf(graph, snapshot.position).loops) {
        trips.push_back(around.trip);
        std::vector<Segment> segments;
        collect(sources, *around.node->blocks().back(), trips, snapshot.position.pass, segments);
        spread(segments, 0, 1);
        lanes.push_back({std::move(segments)});
    }
    return lanes;
}

void LaneBuilder::collect(const Sources& sources, const Block& block, const Dims& trips, Pass pass,
                          std::vector<Segment>& segments)
{
    const Segment blank{.pass = pass, .outerTrips = trips, .isInBackwardBlock = isInBackwardBlock(block)};
    const bool ascends = blank.localPass() == Pass::Forward;
    const std::vector<Node*>& nodes = block.nodes();
    for (const Node* node : ascends ? nodes : std::vector(nodes.rbegin(), nodes.rend())) {
        if (node->op() == op::Constant || sources.skippedNodes.contains(node->id()))
            continue;
        if (node->op() == op::Call || node->op() == op::CustomGradient) {
            collect(sources, *(ascends ? node->blocks().front() : node->blocks().back()), trips, pass, segments);
            continue;
        }
        // Inside a loop, the branch that the snapshot knows may be another trip's.
        const auto branch = sources.snapshot.branches.find(node->id());
        const Position& position = sources.snapshot.position;
        if (branch != sources.snapshot.branches.end() &&
            (trips.empty() || positionBefore(*node, trips, position.pass) < position)) {
            collect(sources, *node->blocks().at(branch->second), trips, pass, segments);
            continue;
        }
        if (node->op() == op::While) {
            const Count count = countTrips(sources, *node, trips);
            if (count.trips > 0 || !count.isFinal) {
                Segment& segment = segments.emplace_back(blank);
                segment.loop = node;
                segment.cellCount = count.trips + (count.isFinal ? 0 : 1);
                segment.isOpen = !count.isFinal;
                continue;
            }
        }
        if (segments.empty() || segments.back().loop || segments.back().localPass() != blank.localPass())
            segments.push_back(blank);
        segments.back().nodes.push_back(node);
        ++segments.back().cellCount;
    }
}

LaneBuilder::Count LaneBuilder::countTrips(const Sources& sources, const Node& loop, const Dims& outerTrips)
{
    const Snapshot& snapshot = sources.snapshot;
    if (sources.inference && sources.inference->tripCounts.contains(loop.id()))
        return {sources.inference->tripCounts.at(loop.id()), true};
    if (outerTrips.empty()) {
        const auto made = snapshot.totalTrips.find(loop.id());
        return {made == snapshot.totalTrips.end() ? 0 : made->second,
                positionAfter(loop, {}, Pass::Forward) <= snapshot.frontier};
    }
    Count& count = m_tripCounts[{loop.id(), outerTrips}];
    const auto status = snapshot.loops.find(loop.id());
    const bool isThisExecution = positionBefore(loop, outerTrips, snapshot.position.pass) < snapshot.position;
    if (!count.isFinal && isThisExecution && status != snapshot.loops.end()) {
        const LoopStatus& known = status->second;
        count = {known.tripCount.value_or(std::max(count.trips, known.trip.value_or(-1) + 1)),
                 known.tripCount.has_value()};
    }
    return count;
}

int loopDepth(const Graph& graph)
{
    int depth = 0;
    forEachNode(*graph.root(), [&](const Node& node) {
        if (node.op() == op::While)
            depth = std::max(depth, countOf(enclosingLoops(*node.block())) + 1);
    });
    return depth;
}

std::vector<std::pair<std::int64_t, std::int64_t>> nonFiniteTrips(const Graph& graph, const Snapshot& snapshot,
                                                                  const Segment& segment)
{
    const std::size_t depth = segment.outerTrips.size();
    std::vector<std::pair<std::int64_t, std::int64_t>> ranges;
    for (const Curves& curves : snapshot.curves) {
        const std::vector<const Node*> around = enclosingLoops(*graph.node(curves.loop)->blocks().back());
        if (around.size() <= depth || around[depth] != segment.loop)
            continue;
        for (const Series::Bucket& bucket :
             (segment.localPass() == Pass::Forward ? curves.norms : curves.gradientNorms).buckets()) {
            if (!bucket.nonFinite || DimsRef(bucket.nonFinite->trips).slice(0, depth) != DimsRef(segment.outerTrips))
                continue;
            const std::int64_t trip = bucket.nonFinite->trips[depth];
            if (around.size() == 1)
                ranges.emplace_back(std::minmax(bucket.firstOrdinal, bucket.lastOrdinal));
            else
                ranges.emplace_back(trip, trip);
        }
    }
    std::ranges::sort(ranges);
    std::vector<std::pair<std::int64_t, std::int64_t>> merged;
    for (const auto& range : ranges) {
        if (merged.empty() || merged.back().second + 1 < range.first)
            merged.push_back(range);
        merged.back().second = std::max(merged.back().second, range.second);
    }
    return merged;
}

} // namespace backstep::ui
