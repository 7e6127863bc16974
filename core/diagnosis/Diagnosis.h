#pragma once

#include "core/diagnosis/Finding.h"

namespace backstep {

/// A claim about one axis of an input, which the detector of leaks checks.
struct AxisPromise {
    enum class Kind : std::uint8_t {
        /// No position of an output reads a later one of the input.
        Causal,
        /// No position of an output reads another one of the input.
        Independent,
    };

    Kind kind = Kind::Causal;
    std::string input;
    std::int64_t axis = 0;
};

struct DiagnosisOptions {
    std::vector<AxisPromise> promises;
    /// False where only the findings matter, as when a remedy is itself being tried.
    bool explains = true;
    /// Whether edits are tried until one mends a finding, however long that takes.
    bool triesEveryEdit = false;
    /// Whether an interruption gives what has been found so far, instead of throwing Interrupted.
    bool outlivesInterruption = false;
    /// Told what is being done, such as "looking for lost precision".
    std::function<void(std::string_view)> stageHandler;
};

struct Diagnosis {
    /// A kind of fault that was looked for, or that could not be.
    struct Check {
        Finding::Kind kind = Finding::Kind::NonFinite;
        /// Empty if it was made.
        std::string whyNot;
    };

    std::vector<Finding> findings;
    /// Worth knowing, but no fault.
    std::vector<Finding> notes;
    std::vector<Check> checks;
    /// The inputs that were random numbers, so that the verdict may not hold for the user's data.
    std::vector<std::string> madeUpInputs;
    /// The user stopped it, so it holds only what had been found by then.
    bool wasInterrupted = false;
};

/// Runs the session to its end and says what is wrong. The session is left where it was.
/// A run that stops at a Fault gives a finding, and one that fails in any other way is an Error.
Diagnosis diagnose(Session& session, const DiagnosisOptions& options = {});

/// Where the non-finite elements of a value at the current position, or of its gradient, were born;
/// most fundamental first. The session is left where it was.
std::vector<Finding> findOrigins(Session& session, ValueId value, Pass pass);

} // namespace backstep
