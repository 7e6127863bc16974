#pragma once

#include "core/diagnosis/Finding.h"
#include "core/diagnosis/search/GradientSweep.h"

namespace backstep {

/// Follows all the non-finite elements of some values and gradients back in time to where they were born: first through
/// the backward pass, then through the forward pass. The debuggee must stay where it is until the search ends.
class Origins : private ValueSweep::Listener {
public:
    explicit Origins(Debuggee& debuggee);

    /// Asks about a value, or its gradient, at the present position. Findings will say that they reach `name`.
    void ask(Slot slot, Pass pass, std::string name);
    /// One finding for each node and pass, and for each input; most fundamental first. Unless `namesRows`, it leaves
    /// out the sweeps for the rows of the inputs that a birth comes from.
    std::vector<Finding> search(bool namesRows = true);

private:
    struct Question {
        std::string name;
        /// An Inf alone may be meant to be there.
        bool hasNan = false;
    };

    /// Its finding is complete, unless it has a sighting that is yet to be put into words.
    struct Origin {
        Finding finding;
        std::shared_ptr<const Sighting> sighting;
        Concern concern;
    };

    void crossed(const NodeFollower::Outcome& outcome) override;
    void reached(const ValueSweep::Source& source, const Trail& trail) override;
    void acceptInfinity(const Concern& concern);
    void report(const std::shared_ptr<const Sighting>& sighting, const Concern& concern);
    void report(Origin origin);
    void reportOverflow(const GradientSweep::Overflow& overflow);
    void reportUnexplained();
    void mergeEchoes();
    Finding complete(Origin origin, bool namesRows);

    Debuggee& m_debuggee;
    const Program& m_program;
    Passages m_passages;
    Masks m_masks;
    NodeFollower m_follower;
    ValueSweep m_values;
    GradientSweep m_gradients;
    std::vector<Question> m_questions;
    /// The questions that lead to a finding, and those that lead to an Inf which the model supplies.
    NumberSet m_answered;
    NumberSet m_accepted;
    /// The earliest for each node and pass, or for each input.
    std::map<std::tuple<Pass, std::optional<NodeId>, std::optional<ValueId>>, Origin> m_origins;
};

} // namespace backstep
