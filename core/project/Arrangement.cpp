#include "core/project/Arrangement.h"

namespace backstep {

bool isAnchored(const Anchor& anchor, const Graph& graph)
{
    if (anchor.kind == Anchor::Kind::Entry)
        return graph.value(anchor.id) && graph.value(anchor.id)->node();
    const Node* node = graph.node(anchor.id);
    if (!node || anchor.kind != Anchor::Kind::Exit)
        return node != nullptr;
    return node == node->block()->returnNode() && anchor.detail >= 0 && anchor.detail < countOf(node->inputs());
}

} // namespace backstep
