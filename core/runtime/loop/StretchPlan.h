#pragma once

#include "core/runtime/loop/Rows.h"
#include "core/runtime/loop/TripGradient.h"
#include "core/runtime/loop/TripPredictor.h"

namespace backstep {

/// Makes many trips of a loop at once, in either pass, for values of the shapes that it was traced for.
class StretchPlan {
public:
    /// The machine is between the predicate and the body. Throws NoStretch.
    StretchPlan(const Machine& machine, const std::vector<Datum>& carried);

    /// How far it may go from here, within the limits on trips and memory.
    TripPredictor::Prediction lookAhead(const Machine& machine, const std::vector<Datum>& carried);
    /// Nothing if a trip fails, which is for the machine to find. Else `carried` has been replaced.
    std::optional<Activation> forward(const Machine& machine, const TripPredictor::Prediction& prediction,
                                      std::vector<Datum>& carried);
    /// Replaces the gradients of the carried values, and adds to those of the captured tensors in `bySlot`.
    /// Gives the gradients of captured lists.
    std::map<Slot, TensorList> backward(const Activation& activation, std::vector<Datum>& gradients,
                                        std::vector<Datum>& bySlot);

    bool isTaped() const { return m_gradient != nullptr; }
    /// As `Plan::work`.
    std::int64_t workPerTrip() const;
    /// The one that ran last in that pass, or null.
    const LoopPlan* latestPlan(Pass pass) const;

private:
    class BackwardPass;

    std::int64_t longestStretch(const LoopPlan& plan) const;
    LoopPlan::Arguments argumentsFor(const Machine& machine, const TripPredictor::Prediction& prediction,
                                     const std::vector<Datum>& carried);
    void advance(std::vector<Datum>& carried, const TripPredictor::Prediction& prediction, LoopPlan::Results& results);

    Engine& m_engine;
    std::unique_ptr<TripTrace> m_trip;
    TripPredictor m_predictor;
    std::unique_ptr<TripGradient> m_gradient;
    /// Its stacked results are the emitted values, and then the saved ones.
    Recurrence m_roles;
    std::unique_ptr<LoopPlan> m_plan;
    /// By carried value.
    std::map<int, RowWriter> m_writers;
    std::int64_t m_mostBytes;
};

} // namespace backstep
