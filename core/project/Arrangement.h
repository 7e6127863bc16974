#pragma once

#include "core/ir/Graph.h"

namespace backstep {

/// Something that the canvas draws, by the graph's own ids.
struct Anchor {
    enum class Kind : std::uint8_t {
        Node,  ///< `id` is a node, which may be a frame.
        Group, ///< `id` is the first node of a module's group, and `detail` the depth of the group.
        Entry, ///< `id` is a value: an input of the model or of a block.
        Exit,  ///< `id` is the return node of a block, and `detail` the position of the output.
    };

    Kind kind = Kind::Node;
    int id = 0;
    int detail = 0;

    auto operator<=>(const Anchor&) const = default;
};

/// Whether the graph has what the anchor names.
bool isAnchored(const Anchor& anchor, const Graph& graph);

/// In the canvas's units, from the origin of the block or group that holds the thing.
struct HandPosition {
    double x = 0;
    double y = 0;

    bool operator==(const HandPosition&) const = default;
};

/// Where the user has overruled the automatic layout.
struct Arrangement {
    std::map<Anchor, HandPosition> positions;
    /// The frames and groups that were opened (true) or collapsed (false) by hand.
    std::map<Anchor, bool> expanded;

    bool operator==(const Arrangement&) const = default;
};

} // namespace backstep
