#pragma once

#include "core/debug/language/Functions.h"
#include "core/debug/language/ValueReference.h"

namespace backstep {

struct Expression {
    /// Gives nothing (std::monostate) if it needs a gradient that has not arrived, or `trip` outside a loop.
    std::function<Datum(Session&)> evaluate;
    /// The values and gradients that it reads.
    std::vector<ValueReference> references;
    /// Its numbers that are also names in the graph, and were read as numbers.
    std::vector<std::string> ambiguousNumbers;

    bool readsGradient() const;
};

/// Takes all of `text`. Names are resolved now, so the expression must not outlive the graph.
Expression parseExpression(std::string_view text, const Graph& graph);

using Subscript = std::function<std::vector<SliceIndex>(Session&)>;
/// What follows a '[', up to and with its ']'.
Subscript parseSubscript(Scanner& scanner, const Graph& graph);

} // namespace backstep
