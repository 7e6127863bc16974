#pragma once

#include "ui/canvas/diagram/Operators.h"
#include "ui/canvas/layout/BlockLayout.h"

#include <QRectF>
#include <QStringList>

namespace backstep::canvas {

/// Names a box by the graph's own ids, so it outlives any rebuilding of the diagram.
struct Key {
    enum class Kind : std::uint8_t { None, Node, Group, Entry, Exit };

    Kind kind = Kind::None;
    /// A node; a group's first node; an entry's value; the return node of an exit's block.
    int id = 0;
    /// A group's depth, or an exit's position.
    int detail = 0;

    static Key ofNode(NodeId node) { return {Kind::Node, node}; }

    auto operator<=>(const Key&) const = default;
};

/// One block of a frame, or the inside of a group, or the whole picture.
struct Section {
    /// Empty where a frame has one section.
    QString label;
    /// Which of its owner's blocks.
    int block = 0;
    std::vector<int> boxes;
    std::vector<int> wires;
    QRectF rect;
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
    /// What it gives, by output port.
    std::vector<const Value*> results;
    int inputCount = 1;

    QString title;
    /// Its inline operands, or a group's size, or where a carried value starts.
    QString detail;
    /// Of the first result.
    QString type;
    /// Why it cannot run.
    QString problem;
    QStringList condition;
    std::vector<Section> sections;

    // Set by `arrange`, in scene coordinates.
    QRectF rect;
    bool hasDetailLine = false;
    /// How far a frame's border lies inside `rect`: carried values straddle it.
    double inset = 0;
    /// Where wires meet it.
    std::vector<QPointF> sockets;

    bool isGroup() const { return key.kind == Key::Kind::Group; }
    bool isPort() const { return pin != Pin::None; }
    bool isNamedPort() const { return isPort() && kind != Kind::Passage; }
    bool canToggle() const { return kind == Kind::Collapsed || kind == Kind::Frame; }
};

/// A box of the wire's section, or a port of a frame in it. A frame itself takes wires to its condition.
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

    // Set by `arrange`.
    std::vector<QPointF> route;
    /// Above a level stretch. Only one of the wires from a port has room.
    QRectF labelRoom;

    bool isVertical() const { return route.front().x() == route.back().x(); }
};

/// What is on show. It points into a graph, which must outlive it.
struct Diagram {
    /// The root is first, and a frame comes before what it holds.
    std::vector<Box> boxes;
    std::vector<Wire> wires;
    /// By node id: its own box, or the collapsed one that holds it, or -1.
    std::vector<int> boxOfNode;

    QRectF rect() const { return boxes[0].rect; }
    /// -1 if there is none.
    int find(const Key& key) const;
    /// As `boxOfNode`; for a node that is folded away, the box that reads it or the frame around it.
    int standIn(const Node& node) const;
};

} // namespace backstep::canvas
