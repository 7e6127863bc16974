#pragma once

#include "core/ir/Graph.h"

namespace backstep::rolling {

bool isConstant(const Node& node);

/// The node and all the nodes in its blocks, the hidden ones included, but for constants.
std::vector<Node*> partsOf(Node& node);

/// An input of one of the `partsOf` a node that is a constant, or comes from outside that node.
struct Operand {
    int part = 0;
    int position = 0;
};
std::vector<Operand> operandsOf(const std::vector<Node*>& parts);

/// Equal for nodes that come from the same line and differ only in their `operandsOf`.
std::string signatureOf(const std::vector<Node*>& parts);

} // namespace backstep::rolling
