#pragma once

#include "core/runtime/program/Inference.h"
#include "ui/canvas/diagram/Expressions.h"
#include "ui/canvas/diagram/Grouping.h"

namespace backstep::canvas {

/// A graph, with the names, folding and grouping that are derived from it for drawing.
struct Subject {
    Subject(std::shared_ptr<const Graph> drawn, bool showArithmetic, Unfolded wanted = {})
        : graph(std::move(drawn)),
          showsArithmetic(showArithmetic),
          unfolded(std::move(wanted)),
          names(*graph),
          folding(*graph, showArithmetic, unfolded),
          grouping(*graph, folding)
    {
    }

    Expressions expressions() const { return {folding, names}; }

    /// As inferred, or else as declared. Empty if nothing is known.
    QString typeText(const Value& value) const
    {
        const bool isInferred = inference && value.id() < std::ssize(inference->types) &&
                                inference->types[value.id()].kind != Type::Kind::Unknown;
        const Type& type = isInferred ? inference->types[value.id()] : value.type();
        return type.kind == Type::Kind::Unknown ? QString() : literalText(type.toString()).remove("<?>");
    }

    std::shared_ptr<const Graph> graph;
    bool showsArithmetic;
    Unfolded unfolded;
    DisplayNames names;
    Folding folding;
    Grouping grouping;
    std::shared_ptr<const Inference> inference;
};

/// What the user has chosen to see of a graph.
struct Viewpoint {
    /// The frame that is shown alone. Null for the whole graph.
    const Node* entered = nullptr;
    std::set<Key> open;
    Stacking stacking;
    /// Set by hand.
    std::map<Anchor, HandPosition> positions;
    /// The frames whose ports are drawn in the order of the signature, and not with the fewest crossings.
    /// The root's key is None.
    std::set<Key> ordered;
};

} // namespace backstep::canvas
