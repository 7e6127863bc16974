#pragma once

#include "core/diagnosis/causes/Inspection.h"

namespace backstep::causes {

/// What is to be explained about an element.
enum class Question : std::uint8_t {
    WhyZero, ///< Or why it is no more than an epsilon.
    WhyNegative,
    WhyLarge,
    WhyInfinite,
    /// It was subtracted from 1.
    WhyOne,
    /// Only where it comes from.
    Whence,
};

struct Lead {
    Question question = Question::Whence;
    Sample sample;
};

/// What one node has to say. A node that only passes the number on has no text.
struct Answer {
    std::string text;
    /// It holds for the whole chain, unless an earlier link has given one.
    std::string mechanism;
    std::optional<Lead> lead;
};

/// For the node that gave birth to a NaN or an Inf, or that stretches a gradient: which operand is at fault.
Answer blameOperand(const Step& step);
Answer answer(Question question, const Step& step);
/// For an input, a parameter or a literal.
Answer answerAtSource(Question question, const Sample& sample);

} // namespace backstep::causes
