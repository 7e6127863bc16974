#include "ui/canvas/diagram/Viewpoints.h"

#include "ui/canvas/diagram/Arrange.h"
#include "ui/canvas/diagram/DiagramBuilder.h"
#include "ui/canvas/diagram/Metrics.h"

#include <algorithm>
#include <array>

namespace backstep::canvas {
namespace {

constexpr QSizeF UsualCanvas(1000, 590);
constexpr int MostBoxesForTrials = 400;

/// The plainest first.
constexpr std::array<Stacking, 10> Trials{{{1}, {2}, {3}, {4}, {5}, {6}, {4, true}, {6, true}, {8}, {8, true}}};

struct Fit {
    Stacking stacking{6};
    double zoom = 0;
};

Fit bestFit(const Diagram& diagram)
{
    // Stacks are a little harder to follow than a plain row, so each step up has to earn its place.
    constexpr double WorthwhileGain = 1.04;
    Fit best;
    if (diagram.boxes.size() > MostBoxesForTrials)
        return best;
    for (const Stacking stacking : Trials) {
        const QRectF picture = arranged(diagram, stacking).rect() + QMarginsF(1, 1, 1, 1) * metrics::Margin;
        const double zoom =
            std::min({UsualCanvas.width() / picture.width(), UsualCanvas.height() / picture.height(), 1.0});
        if (zoom > best.zoom * WorthwhileGain)
            best = {stacking, zoom};
        if (best.zoom * WorthwhileGain >= 1)
            break;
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

} // namespace

Stacking chooseStacking(const Subject& subject, const Viewpoint& viewpoint)
{
    return bestFit(buildDiagram(subject, viewpoint)).stacking;
}

Viewpoint firstViewpoint(const Subject& subject, const Node* entered)
{
    const Grouping& grouping = subject.grouping;
    Viewpoint viewpoint{entered};
    viewpoint.open = entered ? grouping.openAtFirst({{Key::ofNode(entered->id()), entered}})
                             : grouping.openAtFirst(grouping.unitsOf(*subject.graph->root()));
    const Diagram diagram = buildDiagram(subject, viewpoint);
    const Fit fit = bestFit(diagram);
    viewpoint.stacking = fit.stacking;

    // Layer after layer of loops will not fit, but one can stand for them all.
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
