#pragma once

#include "core/project/Project.h"

namespace backstep {

/// A block is known by the id of its hidden param node.
using BlockId = NodeId;
/// The same in every graph.
inline constexpr BlockId rootBlock = 0;

inline BlockId idOf(const Block& block)
{
    return block.paramNode()->id();
}

/// Where a wire ends. The outputs of a block are the inputs of its `returnNode`: so this is also a model's
/// output, a loop's condition, or the successor of a carried value.
struct InputPort {
    NodeId node = 0;
    int position = 0;

    auto operator<=>(const InputPort&) const = default;
};

/// What an edit made, for selecting it. The main thing comes first, and constants are listed only if asked for.
struct Created {
    std::vector<NodeId> nodes;
    std::vector<ValueId> values;
};

class Draft;

/// A change to a project, as a value. core/project/editing/Edits.h makes them.
struct Edit {
    /// For the Undo menu: "Add tanh". Plain text that may hold the user's names.
    std::string label;
    std::function<Created(Draft&)> change;
};

struct Edited {
    Project project;
    Created created;
};

/// Fails, saying why, if the edit is refused. Marks, positions and settings of what it removes go too.
Edited applyEdit(const Project& project, const Edit& edit);

} // namespace backstep
