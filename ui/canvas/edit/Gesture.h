#pragma once

#include "ui/canvas/view/Stage.h"

namespace backstep::canvas {

/// What letting go would do, or why it would do nothing.
struct Hint {
    QString text;
    bool isRefusal = false;
};

/// Where something new goes, and what it is wired to. By ids, so that it outlives the scene.
struct Destination {
    BlockId block = rootBlock;
    HandPosition position;
    /// False where it is better left to the layout.
    bool keepsPosition = true;
    /// It reads this.
    std::optional<ValueId> source;
    /// It feeds this; or, with `isOnWire`, goes between this and what feeds it now.
    std::optional<InputPort> target;
    bool isOnWire = false;
};

/// How a gesture ends. Any of it may be missing.
struct Outcome {
    std::optional<Edit> edit;
    /// The user is to say what goes there.
    std::optional<Destination> question;
    QString refusal;
};

/// A drag, from its first movement to the release. The stage's scene stays the same meanwhile.
/// Points are in the scene.
class Gesture {
public:
    Gesture() = default;
    Gesture(const Gesture&) = delete;
    Gesture& operator=(const Gesture&) = delete;
    virtual ~Gesture() = default;

    virtual Hint moveTo(const QPointF& point, Qt::KeyboardModifiers modifiers) = 0;
    virtual void paint(QPainter& painter) const = 0;
    virtual Outcome finish() = 0;
};

std::unique_ptr<Gesture> dragWire(Stage& stage, const Connector& start);
/// Moves what is selected.
std::unique_ptr<Gesture> dragSelection(Stage& stage, const Box& grabbed, const QPointF& start);
/// Reorders the ports of a block, or moves an input or output of the model.
std::unique_ptr<Gesture> dragPort(Stage& stage, const Box& port, const QPointF& start);
std::unique_ptr<Gesture> dragBand(Stage& stage, const QPointF& start, bool addsToSelection);

/// Of the usual size.
QRectF nodeRectAround(const QPointF& middle);
/// For a node whose middle is at `point`. With `takesWires`, a wire there is to lead through it.
Destination destinationAt(const DiagramScene& scene, const QPointF& point, bool takesWires);
/// Whether a box could lie on a wire at `rect` without pushing anything. `ignored` is the box itself, or -1.
bool hasRoomOn(const Diagram& diagram, const Wire& wire, const QRectF& rect, int ignored);
/// The position by hand that puts the corner of a box of `section` at `corner`.
HandPosition positionIn(const Section& section, const QPointF& corner);
InputPort portOf(const Use& use);
/// Why the edit would be refused, or nothing.
QString refusalOf(const Edit& edit, const Subject& subject);
/// Or else the wire that the user is wiring with would fold away, since it carries no more than a count.
void keepUnfoldedAt(Stage& stage, const Connector& connector);

} // namespace backstep::canvas
