#include "ui/canvas/diagram/Viewpoints.h"

#include "ui/canvas/diagram/Arrange.h"
#include "ui/canvas/diagram/DiagramBuilder.h"
#include "ui/canvas/diagram/Metrics.h"

#include <algorithm>
#include <array>

namespace backstep::canvas {
namespace {

constexpr QSizeF UsualCanvas(1000, 590);
constexpr int MostBoxesForTrials = 250;

/// The stackings that are tried, the simplest first.
constexpr std::array<Stacking, 12> Trials{
    {{1}, {2}, {3}, {4}, {5}, {6}, {3, true}, {4, true}, {5, true}, {6, true}, {8}, {8, true}}};

struct Fit {
    Stacking stacking{6};
    double zoom = 0;
};

/// Scores a layout by its crossings, corners and stacking per wire: 0 for a plain row, and about 2 for a tangle.
double clutterOf(const Diagram& diagram)
{
    std::set<std::array<double, 3>> uprights;
    std::set<std::array<double, 3>> levels;
    for (const Wire& wire : diagram.wires) {
        for (std::size_t at = 1; at < wire.route.size() && !wire.isVertical(); ++at) {
            const QRectF stretch = QRectF(wire.route[at - 1], wire.route[at]).normalized();
            if (stretch.height() > 0)
                uprights.insert({stretch.left(), stretch.top(), stretch.bottom()});
            else
                levels.insert({stretch.top(), stretch.left(), stretch.right()});
        }
    }
    std::set<std::pair<double, double>> crossings;
    for (const auto& [x, top, bottom] : uprights) {
        for (const auto& [y, left, right] : levels) {
            if (left < x && x < right && top < y && y < bottom)
                crossings.emplace(x, y);
        }
    }
    const auto hanging = static_cast<double>(std::ranges::count_if(diagram.wires, &Wire::isVertical));
    return (static_cast<double>(2 * crossings.size() + uprights.size()) + hanging / 2) /
           static_cast<double>(diagram.wires.size() + 1);
}

Fit bestFit(const Diagram& diagram)
{
    // Stacks are harder to follow than a plain row, so a taller stacking must score clearly better to be chosen.
    constexpr double worthwhileGain = 1.025;
    constexpr double costOfClutter = 0.25;
    constexpr double comfortableZoom = 0.94;
    Fit best;
    double bestScore = 0;
    for (const Stacking stacking : Trials) {
        if (diagram.boxes.size() > MostBoxesForTrials || bestScore * worthwhileGain >= comfortableZoom)
            break;
        const Diagram trial = arranged(diagram, stacking);
        const QRectF picture = trial.rect() + QMarginsF(1, 1, 1, 1) * metrics::Margin;
        const double zoom =
            std::min({UsualCanvas.width() / picture.width(), UsualCanvas.height() / picture.height(), comfortableZoom});
        if (const double score = zoom / (1 + costOfClutter * clutterOf(trial)); score > bestScore * worthwhileGain) {
            best = {stacking, zoom};
            bestScore = score;
        }
    }
    return best;
}

/// The open frames and groups that are not needed to show the first innermost loop or branch.
std::vector<Key> framesAfterFirst(const Diagram& diagram)
{
    int first = 0;
    std::vector<bool> isInFirst(diagram.boxes.size());
    isInFirst[0] = true;
    for (int index = 1; index < std::ssize(diagram.boxes); ++index) {
        const Box& box = diagram.boxes[index];
        isInFirst[index] = isInFirst[box.parent];
        if (isInFirst[index] && box.kind == Box::Kind::Frame && box.node) {
            isInFirst.assign(isInFirst.size(), false);
            isInFirst[index] = true;
            first = index;
        }
    }
    std::set<int> needed;
    for (int box = first; box > 0; box = diagram.boxes[box].parent)
        needed.insert(box);
    std::vector<Key> keys;
    for (int index = 0; first > 0 && index < std::ssize(diagram.boxes); ++index) {
        if (diagram.boxes[index].kind == Box::Kind::Frame && !needed.contains(index))
            keys.push_back(diagram.boxes[index].key);
    }
    return keys;
}

/// It decides without building the diagram, which for a large graph takes as long as laying it out.
bool isPlainlyTooLargeForTrials(const Subject& subject, const Viewpoint& viewpoint)
{
    return !viewpoint.entered && (subject.grouping.unitsOf(*subject.graph->root()).size() > MostBoxesForTrials ||
                                  viewpoint.open.size() > MostBoxesForTrials);
}

} // namespace

Stacking chooseStacking(const Subject& subject, const Viewpoint& viewpoint)
{
    return (isPlainlyTooLargeForTrials(subject, viewpoint) ? Fit() : bestFit(buildDiagram(subject, viewpoint)))
        .stacking;
}

Viewpoint firstViewpoint(const Subject& subject, const Node* entered)
{
    const Grouping& grouping = subject.grouping;
    Viewpoint viewpoint{entered};
    viewpoint.open = entered ? grouping.openAtFirst({{Key::ofNode(entered->id()), entered}})
                             : grouping.openAtFirst(grouping.unitsOf(*subject.graph->root()));
    if (viewpoint.open.empty()) {
        viewpoint.stacking = chooseStacking(subject, viewpoint);
        return viewpoint;
    }
    const Diagram diagram = buildDiagram(subject, viewpoint);
    const Fit fit = bestFit(diagram);
    viewpoint.stacking = fit.stacking;

    // If the loops of all layers do not fit legibly, only the first stays open, as an example of the others.
    const std::vector<Key> repeats = framesAfterFirst(diagram);
    if (fit.zoom >= metrics::SmallestLegibleZoom || repeats.empty())
        return viewpoint;
    for (const Key& key : repeats)
        viewpoint.open.erase(key);
    viewpoint.stacking = chooseStacking(subject, viewpoint);
    return viewpoint;
}

Viewpoint expandedViewpoint(const Subject& subject, const Node* entered)
{
    Viewpoint viewpoint{entered, subject.grouping.everything()};
    viewpoint.stacking = chooseStacking(subject, viewpoint);
    return viewpoint;
}

} // namespace backstep::canvas
