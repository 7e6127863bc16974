#pragma once

#include "core/ir/Graph.h"
#include "ui/source/Highlighter.h"

#include <set>

namespace backstep::ui {

/// One of a model's source files, or its graph text, and the line of each node in it.
struct Listing {
    QString text;
    Language language = Language::GraphText;
    std::map<NodeId, int> lines;
    /// The lines that compute nodes, themselves or through the functions that they call.
    std::set<int> runnable;

    /// An empty `file` stands for the graph's text, in which large tensors are left out.
    static Listing of(const Graph& graph, const std::string& file);

    /// That of the node, or else of the nearest frame around it that has one. 0 if none has.
    int lineOf(const Node* node) const;
    /// In the order of the graph, without constants unless the line has nothing else.
    std::vector<const Node*> nodesAt(const Graph& graph, int line) const;
};

/// The source file that a node, or else the nearest frame around it, came from. Empty if the model holds none.
std::string sourceFileOf(const Node* node);

} // namespace backstep::ui
