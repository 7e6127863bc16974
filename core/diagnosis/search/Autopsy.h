#pragma once

#include "core/diagnosis/Finding.h"
#include "core/diagnosis/search/NodeFollower.h"

namespace backstep {

/// The node of a sighting, replayed once more to look at the first element that it marks.
class Autopsy {
public:
    /// A primitive made a non-finite element from finite ones, or NaN from Inf.
    struct Event {
        int instruction = 0;
        /// In row-major order.
        std::int64_t element = 0;
        double result = 0;
        /// What an elementwise primitive read.
        std::vector<double> operands;
        bool readsInfinity = false;
        /// How many elements of the instruction went the same way, and matter.
        std::int64_t count = 0;
    };

    Autopsy(Passages& passages, const Sighting& sighting);

    const Visit& visit() const { return m_visit; }
    const NodeTrace& traced() const { return m_replay.traced(); }
    prim::Trace& trace() { return m_replay.trace(); }
    const Event& event() const { return m_event; }
    /// The gradient of the node's first result; undefined in the forward pass.
    prim::Expr incoming() const;
    /// The element of `x`, broadcast, at the place of the event.
    Tensor elementOf(prim::Expr x);
    /// The same as a number, or its magnitude if it is complex.
    double at(prim::Expr x) { return elementOf(x).magnitudesIfComplex().item(); }

    /// The first element of what was visited that the event spoils.
    std::optional<Element> spoiledElement();
    /// The elements of the node's operands and results that are to blame for the event, as masks by slot.
    std::map<Slot, Tensor> blamedValues();
    /// The operator's own account of what went wrong, or nothing.
    std::string ownExplanation();

private:
    Tensor onHost(prim::Expr x);
    bool isToBlame(int position) const;

    const Engine& m_engine;
    Visit m_visit;
    NodeReplay m_replay;
    prim::Expr m_target;
    prim::Expr m_mask;
    Event m_event;
};

} // namespace backstep
