#pragma once

#include "core/project/Arrangement.h"
#include "ui/canvas/diagram/Operators.h"
#include "ui/canvas/layout/BlockLayout.h"

#include <QRectF>
#include <QStringList>

namespace backstep::canvas {

/// Names a box by the graph's own ids, so it outlives any rebuilding of the diagram.
struct Key {
    enum class Kind : std::uint8_t { None, Node, Group, Entry, Exit, Passage };

    Kind kind = Kind::None;
    /// A node; a group's first node; an entry's value; the return node of an exit's block.
    int id = 0;
    /// A group's depth, or an exit's position.
    int detail = 0;

    static Key ofNode(NodeId node) { return {Kind::Node, node}; }
    static Key of(const Anchor& anchor);
    /// It must not be called on a key of kind None or Passage.
    Anchor anchor() const;

    auto operator<=>(const Key&) const = default;
};

/// One block of a frame, or the inside of a group, or the whole picture.
struct Section {
    /// Empty where a frame has one section.
    QString label;
    /// Which of its owner's blocks.
    int block = 0;
    /// Null for a group, and around a frame that is shown alone.
    const Block* contents = nullptr;
    /// The block is empty and editable, so it is drawn with room to add nodes.
    bool isBlank = false;
    std::vector<int> boxes;
    std::vector<int> wires;

    // Set by `arrange`.
    QRectF rect;
    /// Positions that are set by hand are measured from this point.
    QPointF origin;
    /// Its boxes were put there by the user, and there is no automatic layout to fall back on.
    bool isHandBuilt = false;
};

/// Where the user can take hold of a wire, or drop one.
struct Connector {
    enum class Kind : std::uint8_t {
        Output,
        Wired,
        Unwired,
        Folded, ///< An operand that is written inside its node.
        Spare,  ///< An optional operand that is left out, or one more for an operator that takes any number.
        AddsInput,
        AddsOutput,
    };

    Kind kind = Kind::Output;
    /// The value, if this is an output.
    const Value* value = nullptr;
    /// The input that a wire dropped here would feed. For an adder it is one past the last input, and for the model's
    /// "+ input" it is empty.
    Use use;
    /// If this is an adder (a "+"), the block that it adds a port to.
    const Block* block = nullptr;
    /// Its index among the evenly spaced ports on its box's side, or -1 if it is not one of them.
    int slot = -1;

    // Set by `arrange`.
    int box = 0;
    QPointF at;

    bool isAdder() const { return block != nullptr; }
    bool isInput() const { return kind != Kind::Output && !isAdder(); }
};

struct Box {
    enum class Kind : std::uint8_t {
        Root,
        Operator,
        Collapsed, ///< A group or a frame, as one node.
        Frame,     ///< A group or a frame, open.
        Terminal,  ///< An input or an output of the picture.
        Carried,   ///< A port on a frame's edge.
        Passage,   ///< Where a wire goes through a frame's edge. It has no size.
    };

    Kind kind = Kind::Root;
    Key key;
    /// The frame around it, or the root.
    int parent = -1;
    Pin pin = Pin::None;
    /// Null for a port, and for a group.
    const Node* node = nullptr;
    /// The values that leave the box, by output port.
    std::vector<const Value*> results;
    int inputCount = 1;

    QString title;
    /// Its inline operands, or a group's size, or where a carried value starts.
    QString detail;
    /// The type of the first result.
    QString type;
    /// Why it cannot run.
    QString problem;
    QStringList condition;
    std::vector<Section> sections;
    /// It is empty unless the diagram is editable. An operator's inputs are in order.
    std::vector<Connector> connectors;
    /// Of a named port: its position among the inputs or outputs of its block.
    int rank = -1;
    /// Identifies the box in the layout's memory. Unlike `key`, it is set for a passage too, and it stays the same for
    /// an exit when the ports are reordered.
    Key identity;

    // Set by `arrange`, in scene coordinates.
    QRectF rect;
    bool hasDetailLine = false;
    /// How far a frame's border lies inside `rect`: carried values straddle it.
    double inset = 0;
    /// How far a frame has grown left of and above the point that it is placed by.
    QPointF overhang;
    /// Where wires meet it.
    std::vector<QPointF> sockets;

    bool isGroup() const { return key.kind == Key::Kind::Group; }
    bool isPort() const { return pin != Pin::None; }
    bool isNamedPort() const { return isPort() && kind != Kind::Passage; }
    bool canToggle() const { return kind == Kind::Collapsed || kind == Kind::Frame; }
    bool isUnwired() const;
};

/// One end of a wire: a box of its section, or a port of a frame there. A wire to a condition ends at the frame itself.
struct End {
    int box = 0;
    int port = 0;

    bool operator==(const End&) const = default;
};

struct Wire {
    const Value* value = nullptr;
    End from;
    End to;
    /// The frame it lies in, or the root.
    int parent = 0;
    QString name;
    QString type;
    /// The input that it ends at. It has no user if that lies inside a frame or group that the wire only leads to.
    Use use;

    // Set by `arrange`.
    std::vector<QPointF> route;
    /// The room for a label, above a horizontal segment. Of the wires from one port, only one has any.
    QRectF labelRoom;

    bool isVertical() const { return route[0].x() == route[1].x(); }
};

/// The boxes and wires that are drawn. It points into a graph, which must outlive it.
struct Diagram {
    /// The root is first, and a frame comes before what it holds.
    std::vector<Box> boxes;
    std::vector<Wire> wires;
    /// By node id: its own box, or the collapsed one that holds it, or -1.
    std::vector<int> boxOfNode;

    QRectF rect() const { return boxes[0].rect; }
    /// -1 if there is none.
    int find(const Key& key) const;
    /// The section that holds a box.
    const Section& sectionOf(int box) const;
    /// Null unless the block is drawn open.
    const Section* sectionOf(const Block& block) const;
    /// The box that represents a node. For a node that is folded away, that is the box that reads it, or the frame
    /// around it.
    int standIn(const Node& node) const;
};

} // namespace backstep::canvas
