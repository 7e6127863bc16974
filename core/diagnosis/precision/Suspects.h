#pragma once

#include "core/diagnosis/precision/Symptoms.h"

namespace backstep {

/// One way in which the results may have been spoiled, at every place where the program does the same.
struct Suspect {
    /// The one to show.
    const Symptom* symptom = nullptr;
    /// Where the error first shows in a whole tensor. It may be `symptom`.
    const Symptom* exposure = nullptr;
    /// The nodes that lose the digits, and those that show it.
    std::set<NodeId> losers;
    std::set<NodeId> exposers;

    /// Whether a type cannot hold the numbers at all, so that the losers alone are enough to spoil the results.
    bool isOfRange() const { return symptom->loss <= Loss::Underflow; }
};

/// The likeliest first.
std::vector<Suspect> suspectsAmong(const Symptoms& symptoms);

enum class Towards : std::uint8_t { Operands, Readers };

/// `start` and the nodes that compute within `depth` steps of it, nearest first. Views cost no step, and frames are
/// passed through. `passes` may end a path at a node.
std::vector<const Node*> nodesAround(const std::vector<const Node*>& start, Towards direction, int depth,
                                     const std::function<bool(const Node&)>& passes = {});

} // namespace backstep
