#pragma once

#include "core/diagnosis/remedies/formulas/Formula.h"
#include "core/project/editing/Edit.h"

namespace backstep::formulas {

/// One place in a graph where a pattern was found, and what is to stand there.
struct Rewrite {
    std::string pattern;
    std::string replacement;
    /// The node whose result the pattern computes.
    NodeId root = 0;
    std::map<std::string, ValueId> variables;
    /// The nodes of the pattern's calls, by function. The replacement's calls of those take over their attributes.
    std::map<std::string, NodeId> calls;
    std::optional<Axes> axes;
};

/// The one element of a constant, also through casts.
std::optional<double> numberOf(const Value& value);

/// Every way in which `node` computes `pattern`, with all reductions along the same axes. `types` are by value id.
std::vector<Rewrite> findRewrites(const Node& node, std::string_view pattern, std::string_view replacement,
                                  ArrayRef<Type> types);

/// Builds the replacements, and removes what only the patterns read. No two of them may have the same root.
Edit rewriting(std::string label, std::vector<Rewrite> rewrites);

/// Removes a node that nothing reads any longer, and then its operands in the same way.
void removeIfUnread(Graph& graph, NodeId id);

} // namespace backstep::formulas
