#pragma once

#include "core/primitives/Trace.h"

namespace backstep {

/// The part that each instruction of a traced trip plays in its loop. What is given may be any instruction, and
/// is then not computed.
struct Recurrence {
    // Given.
    std::vector<int> carried;
    /// A row for each trip.
    std::vector<int> perTrip;
    std::vector<int> fixed;

    // Wanted.
    /// The successor of each carried value, with its shape.
    std::vector<int> next;
    /// A row from each trip.
    std::vector<int> stacked;
    /// Added up over the trips. Not for a loop with a condition.
    std::vector<int> summed;
    /// A bool that says whether another trip follows, or -1.
    int condition = -1;

    /// Whether the last row is the first trip's.
    bool isReversed = false;
};

/// A recurrence in a trace of its own, simplified. What is given are its arguments, and a slice whose start is
/// no literal has become a gather or a scatter, so that nothing is left for the host to do on a trip.
struct Trip {
    Trip(const prim::Trace& source, const Recurrence& roles, prim::Trace::Evaluator evaluator);

    prim::Trace trace;
    Recurrence recurrence;
};

/// An argument with a shape and no elements, which a plan therefore expects on the device.
prim::Expr addPlaceholder(prim::Trace& trace, DType dtype, const Dims& sizes);
/// Records `instruction` again, for other operands.
prim::Expr repeated(prim::Trace& trace, prim::Instruction instruction, ArrayRef<prim::Expr> operands);

} // namespace backstep
