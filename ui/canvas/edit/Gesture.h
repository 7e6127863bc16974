#pragma once

#include "ui/canvas/view/Stage.h"

namespace backstep::canvas {

/// The text at the pointer during a drag: what releasing the button would do, or why it would be refused.
struct Hint {
    QString text;
    bool isRefusal = false;
};

/// Where a new node goes, and what it is wired to. It holds ids, so that it outlives the scene.
struct Destination {
    BlockId block = rootBlock;
    HandPosition position;
    /// False where it is better left to the layout.
    bool keepsPosition = true;
    /// The new node reads this value.
    std::optional<ValueId> source;
    /// The new node feeds this port. With `isOnWire`, it goes between the port and what feeds it now.
    std::optional<InputPort> target;
    bool isOnWire = false;
};

/// How a gesture ends. Each of the members may be empty.
struct Outcome {
    std::optional<Edit> edit;
    /// The prompt is to open, and ask what to add at this destination.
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

/// The rectangle of a node of the usual size.
QRectF nodeRectAround(const QPointF& middle);
/// The destination of a node whose middle is at `point`. With `takesWires`, the node is inserted into a wire that is
/// there.
Destination destinationAt(const DiagramScene& scene, const QPointF& point, bool takesWires);
/// Whether a box could lie on a wire at `rect` without pushing anything. `ignored` is the box itself, or -1.
bool hasRoomOn(const Diagram& diagram, const Wire& wire, const QRectF& rect, int ignored);
/// The position by hand that puts the corner of a box of `section` at `corner`.
HandPosition positionIn(const Section& section, const QPointF& corner);
InputPort portOf(const Use& use);
/// Why the edit would be refused, or nothing.
QString refusalOf(const Edit& edit, const Subject& subject);
/// Keeps the connector's node or carried value unfolded. Otherwise a wire that carries only a count would be folded
/// away as soon as the user had drawn it.
void keepUnfoldedAt(Stage& stage, const Connector& connector);

} // namespace backstep::canvas
