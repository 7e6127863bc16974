#pragma once

#include "core/debug/session/Session.h"

namespace backstep {

struct Finding {
    /// Most fundamental first.
    enum class Kind : std::uint8_t { NonFinite, Failure, Runaway, Exploding, Vanishing, Disconnected, NotReproduced };

    Kind kind = Kind::NonFinite;
    /// Where to look: it gives the pass and the trips.
    Position position;
    /// The node to blame. Empty for an input or a parameter that is itself at fault.
    std::optional<NodeId> node;
    /// The input, parameter or carried value concerned, if any.
    std::optional<ValueId> value;
    /// "Inf born in sqrt, backward, trip 13 of steps"
    std::string title;
    /// Why, with the operands at the offending element.
    std::string cause;
    /// The outputs ("y") and gradients ("grad w") that it spoils.
    std::vector<std::string> reaches;
    std::string remedy;
    /// For Exploding and Vanishing: the factor per trip, going backwards.
    std::optional<double> ratePerTrip;
};

/// "nonfinite"
std::string_view kindName(Finding::Kind kind);

struct Diagnosis {
    std::vector<Finding> findings;
    /// Worth knowing, but no fault.
    std::vector<Finding> notes;
    /// The inputs that were random numbers, so that the verdict may not hold for the user's data.
    std::vector<std::string> madeUpInputs;
};

/// Runs the session to its end and says what is wrong. The session is left where it was.
/// A run that stops at a Fault gives a finding, and one that fails in any other way is an Error.
Diagnosis diagnose(Session& session);

/// Where the non-finite elements of a value at the current position, or of its gradient, were born;
/// most fundamental first. The session is left where it was.
std::vector<Finding> findOrigins(Session& session, ValueId value, Pass pass);

} // namespace backstep
