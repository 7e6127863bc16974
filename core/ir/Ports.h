#pragma once

#include "core/ir/Frames.h"

namespace backstep {

/// Lists of inputs and outputs that correspond position by position, and so change together.
/// A loop's are its inputs and outputs, the inputs of both its blocks, and the outputs of its body.
struct Ports {
    /// The nodes whose outputs take part.
    std::vector<Node*> definers;
    /// The nodes whose inputs take part.
    std::vector<Node*> users;

    /// One for each group of a frame's `FrameKind`; none for another node.
    static std::vector<Ports> of(Node& node);
    /// The ports that the inputs, or the outputs, of `node` belong to. It may be a hidden node.
    /// Fails where their number is fixed.
    static Ports aroundInputs(Node& node);
    static Ports aroundOutputs(Node& node);

    int count() const;
    /// Fails if a value defined at `position` is used by a node that `isGoing` does not accept.
    void requireUnused(int position, const std::function<bool(const Use&)>& isGoing) const;
    bool includesUser(const Node* node) const { return std::ranges::find(users, node) != users.end(); }
};

/// The param or return node of a block.
bool isHidden(const Node& node);
/// `node`, or the node around it, that sits directly in `block`. Null if `node` is outside it.
const Node* ancestorIn(const Block& block, const Node& node);

} // namespace backstep
