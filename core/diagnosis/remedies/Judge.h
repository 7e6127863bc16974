#pragma once

#include "core/diagnosis/Examination.h"
#include "core/diagnosis/remedies/Assessment.h"
#include "core/diagnosis/remedies/cures/Proposal.h"

namespace backstep {

/// What the trial of one edit has shown.
struct Ruling {
    enum class Kind : std::uint8_t {
        Fails,
        /// Only a diagnosis of the edited model could tell, and that was not allowed.
        Undecided,
        /// The finding goes, but it has hidden another, which the edit did not cause.
        Uncovers,
        Mends,
    };

    Kind kind = Kind::Fails;
    /// As `Mend::outcome`.
    std::string outcome;
};

/// Decides by experiment whether an edit mends a finding. The examination must have a reference in float64.
class Judge {
public:
    /// `narrowest` is the model's float type with the fewest digits. A diagnosis of a copy costs several runs.
    Judge(Examination& examination, DType narrowest, bool mayDiagnoseCopies);

    /// False where float64 alone shows that such an edit cannot help, or that nothing could check it. It runs nothing.
    bool isWorthTrying(Cure cure, const Finding& finding) const;
    Ruling rule(const Proposal& proposal, const Finding& finding) const;

private:
    Ruling ruleOn(const Project& edited, Cure cure, const Finding& finding) const;
    std::vector<Finding> findingsOf(const Project& edited) const;

    Examination& m_examination;
    DType m_narrowest;
    bool m_mayDiagnoseCopies;
    Summarized m_own;
    Summarized m_reference;
};

} // namespace backstep
