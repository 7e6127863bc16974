#pragma once

#include "core/jit/loop/Stages.h"

#include <set>

namespace backstep {

/// Traces the stage after the loop. What it needs of earlier stages and has not been given becomes a further
/// argument of the trace, which is how they learn what to hand over.
class Stages::Finisher {
public:
    Finisher(const Stages& stages, prim::Trace& trace, std::int64_t trips);

    /// With a leading axis of trips.
    prim::Expr stacked(int id);
    /// `base`, which may be undefined, plus the sum over the trips.
    prim::Expr addedTo(prim::Expr base, int id);

    /// By instruction of the trip: its one value if it is fixed, or else its rows.
    std::map<int, prim::Expr> received;
    /// By instruction of the trip: the sum that the core has made of it.
    std::map<int, prim::Expr> sums;
    std::int64_t bytesPerTrip = 0;

private:
    prim::Expr value(int id);
    prim::Expr expandedSum(prim::Expr base, int id);
    prim::Expr total(int id);
    prim::Expr addedWrite(prim::Expr base, const prim::Instruction& write);
    bool isLinear(const prim::Instruction& instruction) const;

    const Stages& m_stages;
    const prim::Trace& m_trip;
    prim::Trace& m_trace;
    std::int64_t m_trips;
    std::map<int, prim::Expr> m_computed;
    std::set<int> m_isAdded;
    /// The sums of those that are added more than once.
    std::map<int, prim::Expr> m_terms;
};

} // namespace backstep
