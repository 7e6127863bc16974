#pragma once

#include "core/diagnosis/Examination.h"
#include "core/diagnosis/reference/Results.h"

namespace backstep {

/// What a run of a changed model gave.
struct Trial {
    Results results;
    /// Why it gave nothing, if it failed.
    std::string whyNot;
};

/// A changed copy of `examination.project()`, made to keep the recorded draws and decisions whatever its rounding, and
/// to stop a loop that goes on far longer than in the session. Ids and positions stay.
Project heldToSession(Examination& examination, Project project);
/// Runs such a copy with fast plans on the session's device, and sends no notice. Without gradients it ends at the
/// outputs, as it does for a model that has none. It throws nothing but Interrupted.
Trial runTrial(Examination& examination, Project project, bool withGradients = true);

/// The results of the same model in float64, for `Examination::shared`. `distanceOf` measures a trial against them.
class Reference {
public:
    explicit Reference(Examination& examination);

    /// Empty unless there is none, as for a session with what-ifs.
    const std::string& whyNot() const { return m_trial.whyNot; }
    const Results& results() const { return m_trial.results; }

private:
    Trial m_trial;
};

/// The results of the session's own run, for `Examination::shared`. Making them moves the debuggee to the end,
/// where it lets go of all else, to leave room for trials.
struct OwnResults {
    explicit OwnResults(Examination& examination);

    Results results;
    bool hasGradients = false;
    /// The most trips that any loop has made, over all its executions.
    std::int64_t mostTrips = 0;
};

} // namespace backstep
