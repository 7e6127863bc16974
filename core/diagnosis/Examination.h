#pragma once

#include "core/debug/session/Debuggee.h"
#include "core/diagnosis/Diagnosis.h"

#include <typeindex>

namespace backstep {

/// One diagnosis in progress: the run that detectors look at, what they share, and what they have found so far.
class Examination {
public:
    Examination(Session& session, Debuggee& debuggee, const DiagnosisOptions& options, Diagnosis& diagnosis)
        : m_session(session), m_debuggee(debuggee), m_options(options), m_diagnosis(diagnosis)
    {
    }

    Session& session() const { return m_session; }
    /// A detector finds it at the end of the run, and may leave it anywhere.
    Debuggee& debuggee() const { return m_debuggee; }
    const DiagnosisOptions& options() const { return m_options; }
    Diagnosis& diagnosis() const { return m_diagnosis; }

    /// The model with its inputs and options, for an experiment to edit and run. It lacks the session's what-ifs.
    Project project() const;
    /// Throws Interrupted if the user has asked to stop.
    void poll() const;
    /// Says why a kind of fault could not be looked for, so that a clean verdict does not claim it.
    void skip(Finding::Kind kind, std::string why) const;

    /// A costly result that several detectors read. It is made from this examination when it is first asked for.
    template <typename Shared>
    Shared& shared()
    {
        std::shared_ptr<void>& made = m_shared[typeid(Shared)];
        if (!made)
            made = std::make_shared<Shared>(*this);
        return *static_cast<Shared*>(made.get());
    }

private:
    Session& m_session;
    Debuggee& m_debuggee;
    const DiagnosisOptions& m_options;
    Diagnosis& m_diagnosis;
    std::map<std::type_index, std::shared_ptr<void>> m_shared;
};

} // namespace backstep
