#pragma once

#include "core/formats/rolling/Alignment.h"
#include "core/formats/rolling/Rewrite.h"
#include "core/formats/rolling/Signature.h"

namespace backstep::rolling {

/// What statements write and read, as Python's code does. It holds the last value that was written to it, or, if it
/// is a history, a list of them all.
struct Variable {
    bool isHistory = false;
    /// What it holds before the first trip: the elements of a history, or else one value or none.
    std::vector<Value*> initial;
    /// Whether it is read on a later trip than it is written, or after the loop.
    bool isCarried = false;
    int lastReader = -1;
    /// One of the values that are written to it, which lends its name and its type.
    const Value* example = nullptr;
    /// The history grows at its front.
    bool isReversed = false;
};

struct Write {
    int output = 0;
    int variable = 0;
    /// Empty for all the trips that run the statement.
    Dims trips;
    /// For each of the trips, a node after the loop that changes the value on its way into the history.
    std::vector<Node*> unsqueezes;
};

/// How a statement gets one of its operands.
struct Read {
    enum class Kind : std::uint8_t {
        /// The same on every trip.
        Fixed,
        /// Constants of one type and shape.
        Numbers,
        Variable,
        /// An element of a history.
        Element,
    };

    Operand operand;
    /// In the unrolled graph, for each trip of the statement.
    std::vector<Value*> values;
    Kind kind = Kind::Fixed;
    int variable = -1;
    /// Of an element, for each trip of the statement.
    Dims positions;
};

/// A value of one trip that is read after the loop.
struct Exit {
    Value* value = nullptr;
    std::vector<Use> uses;
    int variable = 0;
    /// If the variable is a history.
    std::int64_t position = 0;
};

/// Neighbouring operands of a `concat` after the loop that make up a history.
struct Join {
    Node* concat = nullptr;
    std::vector<int> positions;
    /// If the values are stacked, the nodes that give each its new axis.
    std::vector<Node*> unsqueezes;
    int variable = 0;
};

/// How values pass into, around and out of a loop.
struct Dataflow {
    std::vector<Variable> variables;
    /// Both by statement.
    std::vector<std::vector<Read>> reads;
    std::vector<std::vector<Write>> writes;
    std::vector<Exit> exits;
    std::vector<Join> joins;
};

/// Changes nothing in the graph. Gives nothing if the trips take different weights, or would need a list of lists.
std::optional<Dataflow> planDataflow(const std::vector<Statement>& body, const Rewrite& rewrite);

} // namespace backstep::rolling
