#pragma once

#include "ui/canvas/edit/Gesture.h"

namespace backstep::canvas {

/// One thing that the typed text may mean.
struct Suggestion {
    QString title;
    /// One line of help or, if there is no edit, of what is wrong.
    QString help;
    std::optional<Edit> edit;
};

/// The likeliest first. The text is an operator's name or symbol with perhaps a constant operand ("mul 0.5"), a
/// literal, "input x f32[3]", "parameter w 0.5", "output", "while 10", "if" or "call name"; and for a destination
/// that is only an operand, also the name of a value.
std::vector<Suggestion> suggest(const QString& text, const Destination& destination, const Subject& subject);

} // namespace backstep::canvas
