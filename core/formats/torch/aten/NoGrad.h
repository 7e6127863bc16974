#pragma once

#include "core/ir/Graph.h"

/// `torch.no_grad()` is imported as `detach` nodes. Their provenance tells them from those that the program wrote.
namespace backstep::aten {

inline constexpr std::string_view noGradSource = "no_grad";

/// For the result of a `detach` that has just been made.
inline void markAsFromNoGrad(const Value* detached)
{
    Node* node = detached ? detached->node() : nullptr;
    if (!node || node->op() != "detach")
        return;
    Provenance provenance = node->provenance();
    provenance.sourceOp = noGradSource;
    node->setProvenance(std::move(provenance));
}

inline bool isFromNoGrad(const Node& node)
{
    return node.provenance().sourceOp == noGradSource;
}

} // namespace backstep::aten
