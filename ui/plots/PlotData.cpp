#include "ui/plots/PlotData.h"

#include <set>

namespace backstep::ui {
namespace {

void extendStretches(std::vector<PlotData::Stretch>& stretches, const Series::Bucket& bucket)
{
    const auto [first, last] = std::minmax(bucket.firstOrdinal, bucket.lastOrdinal);
    if (stretches.empty() || stretches.back().last + 1 < first)
        stretches.push_back({first, last});
    else
        stretches.back().last = last;
}

void addBucket(PlotData::Line& line, const Series::Bucket& bucket)
{
    for (const auto* sample : {&bucket.lowest, &bucket.highest, &bucket.nonFinite}) {
        if (*sample)
            line.samples.push_back(**sample);
    }
    if (bucket.nonFinite)
        extendStretches(line.nonFinite, bucket);
}

PlotData::Line lineOf(const Curves& curves, Pass pass)
{
    PlotData::Line line{.value = curves.value};
    const std::vector<Series::Bucket>& buckets =
        (pass == Pass::Forward ? curves.norms : curves.gradientNorms).buckets();
    for (std::size_t index = 0; index < buckets.size(); ++index)
        addBucket(line, buckets[pass == Pass::Forward ? index : buckets.size() - 1 - index]);
    std::ranges::sort(line.samples, {}, &Series::Sample::ordinal);
    const auto repeats = std::ranges::unique(line.samples, {}, &Series::Sample::ordinal);
    line.samples.erase(repeats.begin(), repeats.end());
    return line;
}

void tellLabelsApart(std::vector<PlotData::Line>& lines)
{
    std::map<QString, int> uses;
    for (const PlotData::Line& line : lines)
        ++uses[line.label];
    for (PlotData::Line& line : lines) {
        if (uses[line.label] > 1)
            line.label = line.name;
    }
}

/// Finds a trip's place on the plot's axis. For a nested loop whose series is thinned, it is right to within one
/// bucket.
std::optional<std::int64_t> ordinalOf(const Snapshot& snapshot, NodeId loop, const Dims& trips)
{
    if (trips.size() == 1)
        return trips.front();
    const Series::Sample* nearest = nullptr;
    for (const Curves& curves : snapshot.curves) {
        if (curves.loop != loop)
            continue;
        for (const Series::Bucket& bucket : curves.norms.buckets()) {
            const std::optional<Series::Sample>& sample = bucket.lowest ? bucket.lowest : bucket.nonFinite;
            if (sample && sample->trips.vec() <= trips && (!nearest || nearest->ordinal < sample->ordinal))
                nearest = &*sample;
        }
    }
    if (!nearest)
        return {};
    const bool isSameExecution = std::equal(trips.begin(), trips.end() - 1, nearest->trips.vec().begin());
    return nearest->ordinal + (isSameExecution ? trips.back() - nearest->trips.back() : trips.back() + 1);
}

} // namespace

PlotData PlotData::of(const Graph& graph, const DisplayNames& names, const Snapshot& snapshot, NodeId loop, Pass pass)
{
    const Node& node = *graph.node(loop);
    PlotData data{
        .pass = pass, .loop = loop, .loopLabel = names.node(node), .isNested = !enclosingLoops(*node.block()).empty()};
    if (const auto total = snapshot.totalTrips.find(loop); total != snapshot.totalTrips.end())
        data.tripCount = total->second;
    for (const Curves& curves : snapshot.curves) {
        if (curves.loop != loop)
            continue;
        Line& line = data.lines.emplace_back(lineOf(curves, pass));
        line.name = QString::fromStdString(graph.value(curves.value)->name());
        line.label = names.value(*graph.value(curves.value));
    }
    tellLabelsApart(data.lines);

    Dims trips;
    for (const Place::Loop& around : placeOf(graph, snapshot.position).loops) {
        trips.push_back(around.trip);
        if (around.node == &node)
            data.currentOrdinal = ordinalOf(snapshot, loop, trips);
    }
    return data;
}

void PlotData::compareWith(const Snapshot& former)
{
    for (const Curves& curves : former.curves) {
        if (const auto line = std::ranges::find(lines, curves.value, &Line::value); line != lines.end())
            line->formerSamples = lineOf(curves, pass).samples;
    }
    if (const auto total = former.totalTrips.find(loop); total != former.totalTrips.end() && hasFormerSamples())
        formerTripCount = total->second;
}

bool PlotData::hasFormerSamples() const
{
    return std::ranges::any_of(lines, [](const Line& line) { return !line.formerSamples.empty(); });
}

bool PlotData::hasSamples() const
{
    return std::ranges::any_of(lines, [](const Line& line) { return !line.samples.empty(); });
}

std::vector<const Node*> plottedLoops(const Graph& graph, const Snapshot& snapshot)
{
    std::set<NodeId> ids;
    for (const Curves& curves : snapshot.curves)
        ids.insert(curves.loop);
    std::vector<const Node*> loops;
    forEachNode(*graph.root(), [&](const Node& node) {
        if (ids.contains(node.id()))
            loops.push_back(&node);
    });
    return loops;
}

std::optional<NodeId> likeliestLoop(const Graph& graph, const Snapshot& snapshot)
{
    const std::vector<const Node*> loops = plottedLoops(graph, snapshot);
    std::optional<NodeId> likeliest;
    if (!loops.empty())
        likeliest = loops.front()->id();
    for (const Place::Loop& around : placeOf(graph, snapshot.position).loops) {
        if (std::ranges::find(loops, around.node) != loops.end())
            likeliest = around.node->id();
    }
    return likeliest;
}

} // namespace backstep::ui
