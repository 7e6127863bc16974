#pragma once

#include "ui/canvas/diagram/Diagram.h"
#include "ui/canvas/diagram/Folding.h"

namespace backstep::canvas {

/// A shown node, or a run of them from one module. Units are in an order that the wires allow, and a
/// run has nothing else in between, so collapsing it cannot make a cycle.
struct Unit {
    Key key;
    /// For a group, this is its first node.
    const Node* node = nullptr;
    /// Of a group: its module's path, less that of the group around it.
    QString label;
    std::vector<Unit> members;

    bool isGroup() const { return !members.empty(); }
    /// The nodes of the unit, without those in nested blocks.
    std::vector<const Node*> nodes() const;
};

class Grouping {
public:
    Grouping(const Graph& graph, const Folding& folding);

    /// The block must not be folded away.
    const std::vector<Unit>& unitsOf(const Block& block) const { return m_units.at(&block); }
    /// The groups and frames around a node, which must be open for it to show.
    std::set<Key> around(const Node& node) const;
    /// The nodes of one of the block's groups, or none if it has no such group.
    std::vector<const Node*> nodesOf(const Block& block, const Key& group) const;
    std::set<Key> everything() const;
    /// What to open at first: loops and lists of layers while there is room, and other groups only while the picture
    /// stays small.
    std::set<Key> openAtFirst(const std::vector<Unit>& units) const;

private:
    void addBlock(const Block& block, const Folding& folding);
    std::vector<const Unit*> contentsOf(const Unit& unit) const;

    std::map<const Block*, std::vector<Unit>> m_units;
};

} // namespace backstep::canvas
