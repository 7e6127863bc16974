#include "core/diagnosis/remedies/Advice.h"

#include "core/ops/Operator.h"

namespace backstep {
namespace {

/// What to do about one way in which a fault comes about.
struct AdviceRow {
    /// Empty for the end of a chain of causes, which may lie behind a finding of any kind.
    std::optional<Finding::Kind> kind;
    /// Empty for the findings of the kind that no other row is for.
    std::string_view mechanism;
    /// What the cause needs. It is shown even if no edit passes its trial, so it never suggests hiding the symptom.
    std::string_view advice;
    /// The kinds of edit to try. Those for a finding's mechanism and for its cause add up.
    std::vector<Cure> cures = {};
    /// Narrows the row to the operators of one domain.
    std::optional<Domain> domain = std::nullopt;
};

/// The first row that fits is taken.
const std::vector<AdviceRow>& adviceTable()
{
    using enum Finding::Kind;
    using enum Cure;
    constexpr std::nullopt_t anyKind = std::nullopt;
    // clang-format off
    static const std::vector<AdviceRow> table{
        // The ends of chains of causes.
        {anyKind, "lost_epsilon", "The epsilon is too small for this type. Compute this part in float32, or use an epsilon that the type holds.", {WiderType, Epsilon}},
        {anyKind, "cancelled_variance", "Subtract the mean before squaring: mean((x - mean(x)) ** 2) does not cancel and is never negative.", {StableForm, WiderType}},
        {anyKind, "all_labels_ignored", "A mean over no labels has no value. Skip such a batch, or find why all of its labels are ignored."},
        {anyKind, "single_sample", "One sample has no unbiased deviation. Drop or merge a batch of one, or divide by n and not by n - 1."},
        {anyKind, "all_masked", "A row with every element masked has no softmax. Keep one element of it, or give it zeros and leave it out of the softmax.", {EmptyRow}},
        {anyKind, "empty_selection", "Nothing is selected, so there is nothing to divide by. Skip such rows, or find why they are empty."},
        {anyKind, "negative_parameter", "Nothing keeps this parameter positive. Learn its logarithm, or pass it through softplus."},
        {anyKind, "zero_input", "The data are exactly 0 here. Leave such rows out, or use a form that is safe at 0."},
        {anyKind, "bad_input", "Clean or mask the data before it reaches the model."},
        {anyKind, "underflow", "The value is too small for its type. Work with logarithms, rescale it as it shrinks, or use a wider type.", {StableForm, WiderType}},
        {anyKind, "equal_operands", "Two values coincide here. Leave such pairs out, or use a form that is safe at 0."},
        {anyKind, "constant_row", "A row whose elements are all equal has no deviation. Leave such rows out, or add an epsilon to the variance."},
        {anyKind, "cancellation", "The difference is smaller than the rounding of its terms. Compute it in a wider type, or in a form that does not subtract.", {StableForm, WiderType}},
        {anyKind, "saturation", "The activation has rounded to 1. Compute from its logits, as logsigmoid and log_softmax do.", {StableForm, WiderType}},
        {anyKind, "free_sign", "Nothing keeps this operand positive. Pass it through softplus or exp, or let it stand for its own logarithm."},
        {anyKind, "flat_activation", "The activation is flat for all of these inputs. Check the scale and the bias before it, or use one with a slope there."},

        {NonFinite, "float16_overflow", "Compute this part in float32, use bfloat16, which has the range of float32, or scale the values before it.", {StableForm, WiderType}},
        {NonFinite, "float16_gradient_overflow", "Lower the loss scale, compute this part in float32, or use bfloat16, which has the range of float32.", {StableForm, WiderType}},
        {NonFinite, "exp_overflow", "Subtract the maximum before the exponential, or work with logarithms.", {StableForm, Mask, WiderType}},
        {NonFinite, "overflow", "The numbers have outgrown the type. Find where they start to grow, and scale them there.", {StableForm, WiderType}},
        {NonFinite, "masked_result", "Masking the result is not enough, as a gradient of 0 still passes through: mask the operand too.", {StableForm, Mask, NoSlope}},
        {NonFinite, "exponent_gradient", "An exponent has a gradient only at a positive base. Keep the base positive, or freeze the exponent."},
        {NonFinite, "infinite_operand", "Keep at least one element of every row unmasked, or leave such a row out of the softmax.", {StableForm, Mask, EmptyRow, NoSlope}, Domain::Scores},
        {NonFinite, "infinite_operand", "Select with where instead of computing with Inf.", {StableForm, Mask, EmptyRow, NoSlope}},
        {NonFinite, "zero_divisor", "Find why the divisor is 0. If it may be, leave those elements out of the division.", {StableForm, Mask, EmptyRow, WiderType, Epsilon}},
        {NonFinite, "log_of_zero", "Find why the operand is 0. If it is a probability that underflows, compute its logarithm directly.", {StableForm, Mask, WiderType, Epsilon}},
        {NonFinite, "infinite_slope", "The slope is infinite at 1 and -1. Keep the operand just inside them.", {StableForm, NoSlope, WiderType}, Domain::InsideUnit},
        {NonFinite, "infinite_slope", "The slope is infinite at 1. Keep the operand just above it.", {StableForm, NoSlope, WiderType}, Domain::AboveOne},
        {NonFinite, "infinite_slope", "The slope of a root is infinite at 0. Use a form that is safe there, or add an epsilon under the root.", {StableForm, NoSlope, WiderType}},
        {NonFinite, "outside_domain", "A negative base needs a whole exponent, and 0 a non-negative one. Find where the base comes from.", {StableForm, Mask, NoSlope, WiderType, Clamp}, Domain::PowerBase},
        {NonFinite, "outside_domain", "The operand must lie between -1 and 1. Find why it does not.", {StableForm, Mask, NoSlope, WiderType, Clamp}, Domain::InsideUnit},
        {NonFinite, "outside_domain", "The operand must be at least 1. Find why it is not.", {StableForm, Mask, NoSlope, WiderType, Clamp}, Domain::AboveOne},
        {NonFinite, "outside_domain", "The operand must be above -1. Find why it is not.", {StableForm, Mask, NoSlope, WiderType, Clamp}, Domain::AboveMinusOne},
        {NonFinite, "outside_domain", "The operand must not be negative. Find why it is.", {StableForm, Mask, NoSlope, WiderType, Clamp}},
        {NonFinite, "bad_parameter", "Go back to weights from before the step that spoiled them."},
        {NonFinite, "loss_scale", "Lower the loss scale, or compute the loss in float32."},
        {NonFinite, "gradient_sum", "Find where the gradients start to grow, and scale or clip them there."},
        {NonFinite, "index_out_of_range", "Find why the index is out of range. If it may be, clip it or give a finite fill value."},
        {NonFinite, "equal_values", "The vectors of equal values are not unique. Use the values alone, or add a little noise to the matrix."},
        {NonFinite, "impossible_alignment", "Drop the samples whose labels need more frames than they have, or give the model more frames for them."},
        {NonFinite, "no_solution", "Add a small multiple of the identity to the matrix, or find where it loses its rank or turns indefinite."},
        {NonFinite, "unused_gradient", "If it is meant to learn, unfreeze it, or ask the debugger for the origin of its gradient."},

        {Failure, "bad_operand", "Find where the operand comes from, and mend it there or in the data."},
        {Failure, "assertion", "The model or its framework makes this check. Find why it is not met."},

        {Runaway, "stalled", "Put a floor under the step, stop when it is no longer finite, and bound the number of trips."},
        {Runaway, "", "Loosen its stopping test or bound its trips; if it is meant to run so long, raise --max-trips."},

        {Leak, "shared_decision", "All positions take the branch, or make the trips, that some of them decide. Choose for each position with where."},
        {Leak, "reads_other_position", "This operator works across the axis. Check which axis it takes for the batch, and whether it should be in evaluation mode."},
        {Leak, "", "Mask or pad this operator so that positions stay apart, and check which axis it works along."},

        {Precision, "overflow", "Compute this part in a wider type until the numbers are small again, or scale them down before it."},
        {Precision, "underflow", "Compute this part in a wider type, work with logarithms, or, for gradients in float16, scale the loss."},
        {Precision, "merged_by_cast", "Keep these numbers in a wide type until they have been reduced, or subtract their common offset first."},
        {Precision, "cancellation", "Subtract the common part first, use a form with no difference in it, or compute the terms and the difference in a wider type."},
        {Precision, "absorption", "Keep the sum in a wider type, or use a form that does not add the small term to the large one, such as log1p."},
        {Precision, "", "Compute this part in a wider type, or in a form that does not lose the digits.", {StableForm, WiderType}},

        {Broadcast, "", "Give the prediction and the target the same shape.", {SameShape}},
        {DoubleActivation, "", "The loss applies this activation itself. Pass it the logits.", {Logits}},
        {Spike, "blank_row", "A row with no variance is divided by the epsilon alone. Leave blank rows out, or use a larger epsilon."},
        {Spike, "tiny_divisor", "The divisor is almost 0, as for a blank row under an epsilon. Leave such rows out, or use a larger epsilon."},
        {Spike, "huge_factor", "Find why the numbers here are so large, and scale the data or this term."},
        {Spike, "", "Find why the operand is so near to where the slope is infinite, and leave such elements out."},
        {Exploding, "blank_row", "A row with no variance, such as padding, is divided by the epsilon in every layer. Mask it, or give it an embedding that is not 0."},
        {Exploding, "depth", "Initialise the weights so that a layer does not stretch, scale the residual branches, or normalise between the layers."},
        {Exploding, "", "Clip the gradient, shorten the loop, or scale the recurrent weights so that a trip does not stretch."},
        {Vanishing, "depth", "Use residual connections, an activation that does not saturate, or an initialisation that keeps the scale."},
        {Vanishing, "", "Give the value a gated or residual path, use orthogonal recurrent weights, or score earlier trips too."},
        {ZeroGradient, "outside_clamp", "Start inside the bounds, or bound the value smoothly, as with a sigmoid or a softplus."},
        {ZeroGradient, "one_element", "Normalise along an axis that has more than one element, or leave the normalisation out."},
        {ZeroGradient, "zero_factor", "Start at least one factor away from 0, as with random numbers, or take the factor out."},
        {ZeroGradient, "cancelling_paths", "Check that the two sides are meant to be the same tensor. One may need other inputs, or a detach."},
        {ZeroGradient, "constant_sum", "Choose a real loss with --loss, or add one to the model."},
        {ZeroGradient, "", "Start or keep the operand where this operator has a slope."},

        {Disconnected, "detached", "Remove the detach, or freeze the parameter if it is not meant to learn.", {Reconnection}},
        {Disconnected, "custom_gradient", "Make it an input of that node, and give its gradient in the backward block."},
        {Disconnected, "", "Use a smooth stand-in or a straight-through estimator, x + detach(f(x) - x), or freeze the parameter if it is not meant to learn.", {Reconnection}},

        {NotReproduced, "departure", "Look at that place in the framework itself. Its kernel there may round or overflow otherwise, or do something that the recorder cannot see."},
        {NotReproduced, "recorded_decisions", "Record the step again with this change to see which way it goes."},
    };
    // clang-format on
    return table;
}

const AdviceRow* findAdvice(const Graph& graph, const Finding& finding, std::string_view mechanism)
{
    const Node* node = finding.node ? graph.node(*finding.node) : nullptr;
    const auto row = std::ranges::find_if(adviceTable(), [&](const AdviceRow& candidate) {
        return candidate.kind.value_or(finding.kind) == finding.kind && candidate.mechanism == mechanism &&
               (!candidate.domain || (node && definitionOf(*node).domain == candidate.domain));
    });
    return row == adviceTable().end() ? nullptr : &*row;
}

/// The deepest cause comes first, then how the fault itself came about.
std::vector<const AdviceRow*> specificAdvice(const Graph& graph, const Finding& finding)
{
    std::vector<const AdviceRow*> rows;
    if (!finding.because.empty() && !finding.because.back().mechanism.empty())
        rows.push_back(findAdvice(graph, finding, finding.because.back().mechanism));
    if (!finding.mechanism.empty())
        rows.push_back(findAdvice(graph, finding, finding.mechanism));
    std::erase(rows, nullptr);
    return rows;
}

void prependAdvice(Finding& finding, const AdviceRow& row)
{
    finding.remedy = std::string(row.advice) + (finding.remedy.empty() ? "" : " ") + finding.remedy;
}

} // namespace

std::set<Cure> curesFor(const Graph& graph, const Finding& finding)
{
    std::vector<const AdviceRow*> rows = specificAdvice(graph, finding);
    if (const AdviceRow* general = findAdvice(graph, finding, ""))
        rows.push_back(general);
    std::set<Cure> cures;
    for (const AdviceRow* row : rows)
        cures.insert(row->cures.begin(), row->cures.end());
    // No arithmetic changes what an input or a parameter holds.
    if (!finding.because.empty() && !finding.because.back().node && !finding.because.back().mechanism.empty())
        cures.erase(Cure::WiderType);
    return cures;
}

void advise(const Graph& graph, Finding& finding)
{
    const std::vector<const AdviceRow*> rows = specificAdvice(graph, finding);
    if (const AdviceRow* row = rows.empty() ? findAdvice(graph, finding, "") : rows.front())
        prependAdvice(finding, *row);
}

void advise(const Graph& graph, Diagnosis& diagnosis)
{
    for (Finding& finding : diagnosis.findings)
        advise(graph, finding);
    // A note is no fault, so what its kind needs in general does not apply to it.
    for (Finding& note : diagnosis.notes) {
        if (const std::vector<const AdviceRow*> rows = specificAdvice(graph, note); !rows.empty())
            prependAdvice(note, *rows.front());
    }
}

} // namespace backstep
