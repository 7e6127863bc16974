#include "ui/canvas/scene/Marks.h"

#include "ui/theme/Format.h"

#include <algorithm>
#include <cmath>

namespace backstep::canvas {

bool Reading::isFinite() const
{
    return !norm || std::isfinite(*norm);
}

Marks::Marks(const Subject& drawn, const Diagram& diagram, const Annotations& annotations)
    : subject(&drawn), snapshot(annotations.snapshot)
{
    const auto boxOf = [&](NodeId id) {
        const Node* node = drawn.graph->node(id);
        return node && node->block() ? diagram.standIn(*node) : -1;
    };
    for (const NodeId node : annotations.breakpoints)
        breakpoints.insert(boxOf(node));
    for (const auto& [node, title] : annotations.findings)
        findings.emplace(boxOf(node), title);
    for (const auto& [node, kernel] : annotations.kernels) {
        if (const int box = boxOf(node); box >= 0 && diagram.boxes[box].node == drawn.graph->node(node))
            kernels.emplace(box, kernel);
    }
    const Selection& chosen = annotations.selection;
    for (const Key& key : chosen.keys) {
        if (const int box = key.kind == Key::Kind::Node ? boxOf(key.id) : diagram.find(key); box >= 0)
            selection.insert(selected = box);
    }
    if (const Value* value = chosen.value ? drawn.graph->value(*chosen.value) : nullptr)
        selectedValue = drawn.folding.original(*value).id();
    if (chosen.wire)
        selectedWire = {drawn.graph->node(chosen.wire->first), chosen.wire->second};
    if (!snapshot)
        return;

    const Stop& stop = snapshot->stop;
    const Place place = placeOf(*drawn.graph, snapshot->position);
    for (const Node* frame = place.block->owner(); frame; frame = frame->block()->owner())
        activeFrames.insert(frame);
    if (stop.node && (stop.reason == StopReason::Failed || stop.reason == StopReason::Runaway)) {
        failedNode = drawn.graph->node(*stop.node);
        current = failed = boxOf(*stop.node);
    } else if (const Node* node = place.node ? place.node : place.block->owner();
               node && stop.reason != StopReason::End) {
        current = boxOf(node->id());
    }
}

const ValueStatus* Marks::statusOf(const Value& value) const
{
    if (!snapshot)
        return nullptr;
    const auto found = snapshot->values.find(value.id());
    return found == snapshot->values.end() ? nullptr : &found->second;
}

std::optional<Reading> Marks::reading(const Value& value) const
{
    const ValueStatus* status = statusOf(value);
    if (!status)
        return std::nullopt;
    if (pass() == Pass::Backward && status->gradient)
        return Reading{"∇ " + formatNorm(*status->gradient), status->gradient->fullNorm(), true};
    const bool holdsFloats = !status->type.dtype || isFloat(*status->type.dtype);
    const auto norm = holdsFloats && status->summary ? std::optional(status->summary->fullNorm()) : std::nullopt;
    if (status->length && (!norm || std::isfinite(*norm)))
        return Reading{formatCount(*status->length, "item"), norm};
    if (status->scalar && status->type.dtype == DType::Bool)
        return Reading{*status->scalar != 0 ? "true" : "false"};
    if (status->scalar)
        return Reading{"= " + formatNumber(*status->scalar),
                       holdsFloats ? std::optional(std::abs(*status->scalar)) : norm};
    if (norm)
        return Reading{"‖v‖ " + formatNumber(*norm), norm};
    return Reading{literalText(status->type.toString())};
}

std::optional<Reading> Marks::reading(const Box& box) const
{
    std::optional<Reading> first;
    for (const Value* result : box.results) {
        std::optional<Reading> next = reading(*result);
        if (next && !next->isFinite())
            return next;
        if (!first)
            first = std::move(next);
    }
    return first;
}

bool Marks::isInside(const Node& loop) const
{
    return snapshot && snapshot->loops.contains(loop.id()) && snapshot->loops.at(loop.id()).trip;
}

QString Marks::loopText(const Node& loop) const
{
    LoopStatus status;
    if (snapshot && snapshot->loops.contains(loop.id()))
        status = snapshot->loops.at(loop.id());
    if (!status.tripCount && subject->inference && subject->inference->tripCounts.contains(loop.id()))
        status.tripCount = subject->inference->tripCounts.at(loop.id());
    QStringList parts;
    if (status.trip)
        parts << (pass() == Pass::Forward ? "forward" : "backward") << "trip " + formatCount(*status.trip);
    if (status.tripCount)
        parts << formatCount(*status.tripCount, "trip");
    return parts.join(" · ");
}

std::optional<bool> Marks::verdict(const Node& frame) const
{
    if (!activeFrames.contains(&frame) &&
        std::ranges::none_of(frame.outputs(), [this](auto* output) { return statusOf(*output); }))
        return std::nullopt;
    if (snapshot->loops.contains(frame.id()))
        return snapshot->loops.at(frame.id()).predicate;
    if (snapshot->branches.contains(frame.id()))
        return snapshot->branches.at(frame.id()) == 0;
    return std::nullopt;
}

} // namespace backstep::canvas
