#pragma once

#include "core/formats/torch/exported/Program.h"

namespace backstep::exported {

/// Reads where nodes came from, and pieces the user's files together from the lines that stack traces quote.
class Provenances {
public:
    /// What the node does not say is as in `outer`.
    Provenance of(const FxNode& node, const Provenance& outer);
    /// The lines that no trace quotes are empty.
    void addSourcesTo(Graph& graph) const;

private:
    std::map<std::string, std::map<int, std::string>> m_lines;
    /// By caller, file and line.
    std::map<std::tuple<const StackFrame*, std::string, int>, std::shared_ptr<const StackFrame>> m_frames;
};

} // namespace backstep::exported
