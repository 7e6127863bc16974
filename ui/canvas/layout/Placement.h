#pragma once

#include "ui/canvas/layout/BlockLayout.h"
#include "ui/canvas/layout/Router.h"

#include <optional>

namespace backstep::canvas {

/// What is known of a block's places before it is laid out: its earlier layout, and positions set by hand.
struct PlacementHints {
    struct Box {
        /// Its corner in an earlier layout.
        std::optional<QPointF> remembered;
        std::optional<QPointF> byHand;
        /// Of a named port: its place in the signature. Else -1.
        int rank = -1;
    };

    // These are indexed as in the LayoutProblem. A route is empty if the wire is new.
    std::vector<Box> boxes;
    std::vector<Route> routes;
    QSizeF leastSize;
    /// Between the ports on an edge and the other boxes.
    double edgeGap = 0;
    bool keepsPortsInOrder = false;
};

/// A block as it is drawn. Boxes that lie left of or above its origin extend `bounds` that way.
struct Placement {
    QRectF bounds;
    std::vector<QRectF> boxes;
    /// A wire to a box that hangs under its feeder is one stretch downwards.
    std::vector<Route> routes;
    /// The new boxes that pushed nothing aside, and so can be remembered as they are.
    std::vector<int> settled;
};

/// Leaves boxes where the hints have them, unless they overlap or a wire between two that were placed automatically
/// would run backwards. Pushing is worked out anew each time, so a box that an edit pushed returns when it is undone.
Placement placeFromHints(const LayoutProblem& problem, const PlacementHints& hints);

/// Whether a wire leads straight down from one box to the other.
bool hangsUnder(const QRectF& lower, const QRectF& upper);
/// The room around a box that no other box may enter.
inline constexpr QMarginsF BoxClearance(24, 13, 24, 13);

} // namespace backstep::canvas
