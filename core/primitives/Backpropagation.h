#pragma once

#include "core/primitives/Trace.h"

#include <map>

namespace backstep::prim {

/// Reverse mode over the instructions of one node, recorded in the same trace.
class Backpropagation {
public:
    /// Covers the instructions from `first` to the present end. A gradient that only adds to a few
    /// slices is added in place, at the cost of those slices, if it was recorded from `inPlaceFrom` on.
    Backpropagation(Trace& trace, int first, int inPlaceFrom);

    /// `operand` gets a gradient, added to `pending` unless that is undefined.
    void want(Expr operand, Expr pending);
    /// Undefined gradients are absent, and so is whatever depends on those alone.
    void run(ArrayRef<Expr> results, ArrayRef<Expr> gradients);
    /// Rounded to its dtype, unless it `staysWide`.
    Expr gradientOf(Expr operand, bool staysWide = false) const;

private:
    bool isActive(int id) const { return m_gradients.contains(id); }
    void markActive();
    void propagate(int id, Expr gradient);
    void propagateToParts(const Instruction& concat, Expr gradient);
    void accumulate(int id, Expr contribution);
    bool addsToZeros(Expr contribution) const;
    Expr addedInPlace(Expr contribution, Expr pending) const;

    Trace& m_trace;
    int m_first;
    int m_end;
    int m_inPlaceFrom;
    /// Has an entry, perhaps undefined, for whatever depends on a wanted operand.
    std::map<int, Expr> m_gradients;
    /// For the results of a node in half precision.
    std::map<int, Expr> m_rounded;
};

} // namespace backstep::prim
