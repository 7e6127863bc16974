#pragma once

#include "core/project/editing/Edit.h"

namespace backstep {

/// One element of a value, or of its gradient, just after its node has run.
struct Element {
    Position position;
    ValueId value = 0;
    Pass pass = Pass::Forward;
    Dims index;
};

/// The part of an input that a fault comes from.
struct InputRows {
    std::string input;
    int axis = 0;
    Dims rows;
    /// The same rows as the data set counts them, if the input is a batch of one.
    Dims dataRows{};
};

/// Something that a detector has measured. The JSON lists it under its name.
struct Fact {
    std::string name;
    std::variant<double, std::int64_t, std::string, std::vector<double>, Dims> value;
};

/// One link in the chain from a fault to something that the user can change.
struct Cause {
    /// What kind of end the chain has here, such as "lost_epsilon". Empty for a link that leads on.
    std::string mechanism;
    /// "the divisor is 0, the sum of present[5]"
    std::string text;
    Position position;
    std::optional<NodeId> node;
    std::optional<ValueId> value;
};

/// An edit that was applied to a copy of the model and run, and that mended a finding.
struct Mend {
    /// A line of the user's source, and what it should become.
    struct Patch {
        std::string location;
        std::string before;
        /// It may be two lines.
        std::string after;
        /// Otherwise both are only formulas in Python, for the user to find on that line and the ones before it.
        bool isWholeLine = false;
    };

    Edit edit;
    /// "The loss is then -196.4, as in float64."
    std::string outcome;
    std::optional<Patch> patch;
};

struct Finding {
    /// Most fundamental first.
    enum class Kind : std::uint8_t {
        NonFinite,
        Failure,
        Runaway,
        Leak,
        Precision,
        Broadcast,
        DoubleActivation,
        Spike,
        Exploding,
        ZeroGradient,
        Vanishing,
        Disconnected,
        NotReproduced,
    };

    Kind kind = Kind::NonFinite;
    /// How a fault of this kind came about, such as "flat_activation". With the kind, it chooses the advice.
    std::string mechanism;
    /// Where to look: it gives the pass and the trips.
    Position position;
    /// The node to blame. Empty for an input or a parameter that is itself at fault.
    std::optional<NodeId> node;
    /// The input, parameter or carried value concerned, if any.
    std::optional<ValueId> value;
    /// One element that shows the fault.
    std::optional<Element> element;
    /// "Inf born in sqrt, backward, trip 13 of steps"
    std::string title;
    /// Why, with the operands at the offending element.
    std::string cause;
    std::vector<Cause> because;
    std::vector<InputRows> rows;
    std::vector<Fact> evidence;
    /// The outputs ("y") and gradients ("grad w") that it spoils.
    std::vector<std::string> reaches;
    /// The nodes that it passes through on its way to those, where they are known.
    std::vector<NodeId> path;
    /// What the cause needs, in words.
    std::string remedy;
    std::optional<Mend> mend;
    /// For Exploding and Vanishing in a loop: the factor per trip, going backwards.
    std::optional<double> ratePerTrip;
    /// The other findings of the same cause.
    std::vector<Finding> merged;
};

/// "nonfinite"
std::string_view kindName(Finding::Kind kind);

} // namespace backstep
