#pragma once

#include "core/diagnosis/precision/Suspects.h"
#include "core/diagnosis/reference/Reference.h"

namespace backstep {

/// What the runs of changed models have shown about a suspect.
struct Proof {
    /// The error if the suspect's nodes are all that is not in float64.
    std::optional<double> errorAlone;
    /// The nodes that mend the results when they are computed in `wideType`. Empty if none were found.
    std::set<NodeId> widened;
    DType wideType = DType::Float64;
    double errorWhenWidened = 0;
};

/// Tries suspects on the results that are furthest from float64.
class Experiments {
public:
    /// `spoiled` are deviations of the session's own results, all of one pass. `wide` is the model in float64.
    Experiments(Examination& examination, const Project& wide, const ValueDTypes& dtypes,
                const std::vector<Deviation>& spoiled);

    /// The typical error of those results, which counts for at most 1 in each.
    double error() const { return m_error; }
    /// Empty if the suspect is not what spoils them.
    std::optional<Proof> convict(const Suspect& suspect);
    /// For suspects that spoil the same results, so that widening one of them mends nothing.
    std::optional<Proof> convictTogether(const std::vector<Suspect>& suspects);

private:
    /// Of a changed model. NaN if it does not run.
    double errorOf(Project project);
    /// Completes the proof if that mends the results.
    bool tryWidening(const Suspect& suspect, const std::vector<const Node*>& nodes, Proof& proof);
    std::vector<const Node*> regionOf(const Suspect& suspect, int depth) const;

    Examination& m_examination;
    const Project& m_wide;
    const ValueDTypes& m_dtypes;
    Pass m_pass;
    /// Of the results that are judged.
    std::set<std::string> m_labels;
    double m_error = 0;
};

} // namespace backstep
