#include "ui/canvas/diagram/Viewpoints.h"

#include "ui/canvas/diagram/Arrange.h"
#include "ui/canvas/diagram/DiagramBuilder.h"
#include "ui/canvas/diagram/Metrics.h"

#include <algorithm>

namespace backstep::canvas {
namespace {

constexpr QSizeF UsualCanvas(1000, 590);
constexpr int MostBoxesForTrials = 400;

struct Fit {
    int stackLimit = 6;
    double zoom = 0;
};

Fit bestFit(const Diagram& diagram)
{
    // Stacks are a little harder to follow than a plain row, so each step up has to earn its place.
    constexpr double WorthwhileGain = 1.04;
    Fit best;
    if (diagram.boxes.size() > MostBoxesForTrials)
        return best;
    for (const int limit : {1, 2, 3, 4, 5, 6, 8}) {
        const QRectF picture = arranged(diagram, limit).rect() + QMarginsF(1, 1, 1, 1) * metrics::Margin;
        const double zoom =
            std::min({UsualCanvas.width() / picture.width(), UsualCanvas.height() / picture.height(), 1.0});
        if (zoom > best.zoom * WorthwhileGain)
            best = {limit, zoom};
    }
    return best;
}

/// The open frames with no other loop, branch or call in them, but for the first.
std::vector<Key> laterInnermostFrames(const Diagram& diagram)
{
    std::vector<bool> isInnermost(diagram.boxes.size());
    for (int index = 0; index < std::ssize(diagram.boxes); ++index) {
        const Box& box = diagram.boxes[index];
        isInnermost[index] = box.kind == Box::Kind::Frame && box.node;
        for (int outer = box.parent; isInnermost[index] && outer >= 0; outer = diagram.boxes[outer].parent)
            isInnermost[outer] = false;
    }
    std::vector<Key> keys;
    for (int index = 0; index < std::ssize(diagram.boxes); ++index) {
        if (isInnermost[index])
            keys.push_back(diagram.boxes[index].key);
    }
    return {keys.begin() + (keys.empty() ? 0 : 1), keys.end()};
}

} // namespace

int chooseStackLimit(const Subject& subject, const Viewpoint& viewpoint)
{
    return bestFit(buildDiagram(subject, viewpoint)).stackLimit;
}

Viewpoint firstViewpoint(const Subject& subject, const Node* entered)
{
    const Grouping& grouping = subject.grouping;
    Viewpoint viewpoint{entered};
    viewpoint.open = entered ? grouping.openAtFirst({{Key::ofNode(entered->id()), entered}})
                             : grouping.openAtFirst(grouping.unitsOf(*subject.graph->root()));
    const Diagram diagram = buildDiagram(subject, viewpoint);
    const Fit fit = bestFit(diagram);
    viewpoint.stackLimit = fit.stackLimit;

    // Layer after layer of loops will not fit, but one can stand for them all.
    const std::vector<Key> repeats = laterInnermostFrames(diagram);
    if (fit.zoom >= metrics::SmallestLegibleZoom || repeats.empty())
        return viewpoint;
    for (const Key& key : repeats)
        viewpoint.open.erase(key);
    viewpoint.stackLimit = chooseStackLimit(subject, viewpoint);
    return viewpoint;
}

Viewpoint expandedViewpoint(const Subject& subject, const Node* entered)
{
    Viewpoint viewpoint{entered, subject.grouping.everything()};
    viewpoint.stackLimit = chooseStackLimit(subject, viewpoint);
    return viewpoint;
}

} // namespace backstep::canvas
