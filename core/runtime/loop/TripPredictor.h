#pragma once

#include "core/jit/loop/LoopPlan.h"
#include "core/runtime/loop/TripTrace.h"

namespace backstep {

/// Works out on the host, from the counters alone, how many trips lie ahead that one trace serves, and where
/// each of them writes and looks.
class TripPredictor {
public:
    struct Prediction {
        std::int64_t trips = 0;
        /// By carried value: a counter's values, the successors of a scheduled one, or where one is written.
        std::vector<Tensor> rows;
        /// By lookup.
        std::vector<Tensor> positions;
    };

    TripPredictor(const TripTrace& trip, Device& host);

    /// Looks at most `limit` trips ahead. None means that the trace does not serve these values.
    Prediction lookAhead(const Machine& machine, const std::vector<Datum>& carried, std::int64_t limit);

private:
    Prediction probe(const Machine& machine, const std::vector<Datum>& carried, std::int64_t trips);

    const TripTrace& m_trip;
    std::vector<Slot> m_captures;
    std::unique_ptr<LoopPlan> m_plan;
};

} // namespace backstep
