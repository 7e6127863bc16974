#pragma once

#include "core/formats/rolling/Rewrite.h"

/// A `concat` or a stack of what the trips of a loop made becomes one `list_concat`.
namespace backstep::rolling {

/// An operand of a `concat` that is not yet in its block.
struct JoinedUse {
    Node* concat = nullptr;
    int position = 0;
    /// The node between the value and the `concat`, if it is part of a stack.
    Node* unsqueeze = nullptr;
};

/// Nothing unless `use` leads only into a `concat` that a `list_concat` can stand for.
std::optional<JoinedUse> asJoinedUse(const Use& use, const Rewrite& rewrite);
/// Whether `second` is the operand after `first`, and is joined in the same way.
bool isNextOperand(const JoinedUse& first, const JoinedUse& second, const Rewrite& rewrite);
/// Appends `node`; or, for a `concat` whose operands have been taken over by lists, what is left of it.
void appendCompacted(Node& node, Sequence& sequence, Rewrite& rewrite);

} // namespace backstep::rolling
