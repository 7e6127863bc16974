#include "core/base/Fault.h"
#include "core/ops/Checks.h"
#include "core/ops/Composites.h"
#include "core/ops/Operands.h"
#include "core/primitives/Checks.h"

#include <limits>

// The three parts of connectionist temporal classification: what comes before the loop over the frames, one trip of it,
// and the loss. A sample's *states* are its labels with a blank before, between and after them. `log_alpha` is the
// log-probability of all paths that end in each state. Where there is no such path it holds 0 and `is_reached` is
// false, so that a healthy run has no -Inf in it.
namespace backstep::ops {
namespace {

constexpr double Impossible = -std::numeric_limits<double>::infinity();

Expr lengthsOf(Expr given, std::int64_t batch, std::string_view what)
{
    if (given.count() != batch)
        fail("'{}' must have a length for each of {} samples, but is {}", what, batch, typeOf(given));
    return reshape(asIndices(given, what), {batch, 1});
}

Expr logProbabilitiesOf(const Call& call)
{
    requireFloat(call.input(0), "log_probs");
    requireRank(call.input(0), 3, "log_probs");
    return call.input(0);
}

/// [frames, batch, 1]
Expr isWithinClip(Expr logProbabilities, Expr frameCounts)
{
    return positionsAlong(logProbabilities, 0) < frameCounts;
}

/// [batch, labels]. What lies beyond a sample's own labels is arbitrary.
Expr paddedLabels(Expr targets, Expr counts)
{
    prim::Trace& trace = targets.trace();
    const std::int64_t batch = counts.size(0);
    if (targets.rank() != 1) {
        requireRank(targets, 2, "targets");
        requireSizes(targets, {batch, targets.size(1)}, "targets");
        requireRange(counts, integer(trace, 0), integer(trace, targets.size(1)), "the target length");
        return targets;
    }
    requireRange(counts, integer(trace, 0), {}, "the target length");
    const Expr total = reshape(sum(counts, {0}), {});
    stopWhere(!equal(total, integer(trace, targets.count())), Fault::Kind::Operand, {total},
              [count = targets.count()](const auto& quoted) {
                  return fmt::format("the target lengths add up to {}, but there are {} labels", quoted.front(), count);
              });
    const std::int64_t longest =
        std::clamp<std::int64_t>(readInteger(reduce(Primitive::ReduceMax, counts, {0}), "longest"), 0, targets.count());
    const Expr places = cumulativeSum(counts, 0) - counts + iota(trace, {longest});
    const Expr within = clamp(reshape(places, {places.count()}), 0, static_cast<double>(targets.count() - 1));
    return reshape(gather(targets, 0, within), places.sizes());
}

Exprs ctcLattice(const Call& call)
{
    prim::Trace& trace = call.trace();
    const Expr logProbabilities = logProbabilitiesOf(call);
    const std::int64_t batch = logProbabilities.size(1);
    const std::int64_t classes = logProbabilities.size(2);
    if (call.integer("blank") < 0 || call.integer("blank") >= classes)
        failForOperand("the blank is {}, but there are {} classes", call.integer("blank"), classes);
    const Expr blank = integer(trace, call.integer("blank"));
    const Expr frameCounts = lengthsOf(call.input(2), batch, "input_lengths");
    requireRange(frameCounts, integer(trace, 0), integer(trace, logProbabilities.size(0)), "the input length");

    const Expr labelCounts = lengthsOf(call.input(3), batch, "target_lengths");
    // PyTorch takes targets of floats too.
    const Expr padded = paddedLabels(cast(detach(call.input(1)), DType::Int64), labelCounts);
    const Expr labels = select(positionsAlong(padded, 1) < labelCounts, padded, blank);
    requireRange(labels, integer(trace, 0), integer(trace, classes - 1), "the label");
    const Expr pairs = padWith(unsqueeze(labels, 2), 2, 1, 0, blank);
    const Expr states = padWith(reshape(pairs, {batch, 2 * labels.size(1)}), 1, 0, 1, blank);

    const Expr scores =
        gather(logProbabilities, 2, broadcast(states, withSize(logProbabilities.sizes(), 2, states.size(1))));
    const Expr isRunning = isWithinClip(logProbabilities, frameCounts);
    // Before the first frame, every path is in the first blank.
    return {states, select(isRunning, scores, 0), squeeze(isRunning, 2),
            full(trace, logProbabilities.dtype(), states.sizes(), 0),
            broadcast(equal(positionsAlong(states, 1), 0), states.sizes())};
}

/// With -Inf where it is not reached.
Expr trueLogAlpha(Expr logAlpha, Expr isReached, Expr states)
{
    requireRank(states, 2, "states");
    requireFloat(logAlpha, "log_alpha");
    requireSizes(logAlpha, states.sizes(), "log_alpha");
    requireBool(isReached, "is_reached");
    requireSizes(isReached, states.sizes(), "is_reached");
    return select(isReached, logAlpha, Impossible);
}

/// What each state sees `count` states before it.
Expr ofEarlierState(Expr x, std::int64_t count, double beforeFirst)
{
    return slice(padWith(x, 1, count, 0, scalarLike(x, beforeFirst)), 1, 0, x.size(1));
}

Exprs ctcStep(const Call& call)
{
    const Expr states = asIndices(call.input(4), "states");
    const Expr stays = trueLogAlpha(call.input(0), call.input(1), states);
    const Expr scores = storableIn(stays, call.input(2));
    requireSizes(scores, states.sizes(), "scores");
    requireBool(call.input(3), "is_running");
    requireSizes(call.input(3), {states.size(0)}, "is_running");
    const Expr isRunning = unsqueeze(call.input(3), 1);

    // A path may skip a blank, unless that parts two equal labels.
    const Expr advances = ofEarlierState(stays, 1, Impossible);
    const Expr skips =
        select(equal(states, ofEarlierState(states, 2, -1)), Impossible, ofEarlierState(stays, 2, Impossible));
    const Expr best = detach(maximum(stays, maximum(advances, skips)));
    const Expr hasNoPath = equal(best, Impossible);
    const Expr shift = select(hasNoPath, 0, best);
    const Expr total = exp(stays - shift) + exp(advances - shift) + exp(skips - shift);
    const Expr isReached = !(hasNoPath | equal(scores, Impossible));
    const Expr next = select(isReached, log(select(hasNoPath, 1, total)) + shift + scores, 0);
    return {select(isRunning, next, call.input(0)), select(isRunning, isReached, call.input(1))};
}

/// PyTorch's gradient is that of the scores under a `log_softmax`, so it has their probabilities added to the true one.
/// It is NaN where one of those is 0, and in every frame of a sample that has no path.
Expr ctcLoss(const Call& call)
{
    const Expr logProbabilities = logProbabilitiesOf(call);
    const Expr logAlpha = call.input(1);
    const Expr states = call.input(3);
    const Expr all = storableIn(logProbabilities, trueLogAlpha(logAlpha, call.input(2), states));
    const std::int64_t batch = logProbabilities.size(1);
    requireSizes(states, {batch, states.size(1)}, "states");
    const Expr isRunning = isWithinClip(logProbabilities, lengthsOf(call.input(4), batch, "input_lengths"));
    const Expr lastState = 2 * lengthsOf(call.input(5), batch, "target_lengths");
    const Expr places = positionsAlong(all, 1);
    const Expr ends = select(equal(places, lastState) | equal(places, lastState - 1), all, Impossible);
    const Expr losses = -applied("reduce_log_sum_exp", {ends, integer(call.trace(), 1)});
    const bool ignoresInfinite = call.flag("zero_infinity");
    return withGradient(squeeze(losses, 1), {logProbabilities, logAlpha}, [=](Expr arriving, Expr loss) {
        const Expr gradient = unsqueeze(arriving, 1);
        const Expr hasNoPath = equal(unsqueeze(loss, 1), -Impossible);
        const Expr probabilities = select(hasNoPath | equal(logProbabilities, Impossible),
                                          std::numeric_limits<double>::quiet_NaN(), exp(logProbabilities));
        return Exprs{select(ignoresInfinite ? isRunning & !hasNoPath : isRunning, probabilities * gradient, 0),
                     cast(select(hasNoPath, 0, -gradient * exp(ends + unsqueeze(loss, 1))), logAlpha.dtype())};
    });
}

std::string countedNoun(std::int64_t count, std::string_view noun)
{
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// Nothing if they fit.
std::string whyLabelsDoNotFit(std::int64_t frames, DimsRef labels)
{
    std::int64_t repeats = 0;
    for (std::size_t place = 1; place < labels.size(); ++place)
        repeats += labels[place] == labels[place - 1] ? 1 : 0;
    const std::int64_t count = std::ssize(labels);
    if (frames >= count + repeats)
        return {};
    constexpr std::int64_t longestShown = 16;
    std::string words =
        fmt::format("{} cannot hold {} {}{}.", countedNoun(frames, "frame"), count == 1 ? "this" : "these",
                    countedNoun(count, "label"), count <= longestShown ? ", " + formatDims(labels) : "");
    if (repeats > 0)
        words += fmt::format(" They need {}, since a repeated label needs a blank between the two.", count + repeats);
    return words;
}

std::string explainCtcLoss(const Call& call, const Incident& incident)
{
    const Dims states = read(call.input(3)).toInts();
    const Dims frameCounts = read(call.input(4)).toInts();
    const Dims labelCounts = read(call.input(5)).toInts();
    const bool ignoresInfinite = incident.isInGradient && call.flag("zero_infinity");
    const std::int64_t width = call.input(3).size(1);
    for (int sample = 0; sample < countOf(labelCounts) && !ignoresInfinite; ++sample) {
        Dims labels;
        for (std::int64_t place = 0; place < std::min(labelCounts[sample], width / 2); ++place)
            labels.push_back(states[sample * width + 2 * place + 1]);
        if (const std::string reason = whyLabelsDoNotFit(frameCounts[sample], labels); !reason.empty())
            return fmt::format("In sample {}, {}", sample, reason);
    }
    const Expr isImpossible = equal(call.input(0), Impossible);
    if (read(reduce(Primitive::ReduceMax, isImpossible, allAxes(isImpossible))).item() == 0)
        return {};
    return fmt::format(fmt::runtime(incident.isInGradient
                                        ? "'{}' holds -Inf, and there the gradient of CTC is NaN."
                                        : "Every alignment of a sample passes through a -Inf in '{}'."),
                       incident.operandNames.front());
}

} // namespace

void addCtc(Family family)
{
    family.fromHereOn().autocastsToFloat32();
    family
        .add("ctc_lattice", {"log_probs", "targets", "input_lengths", "target_lengths"},
             "The states of CTC, which are the labels between blanks, their scores in each frame, and how paths start.",
             ctcLattice)
        .outputs({"states", "scores", "is_running", "log_alpha", "is_reached"})
        .attribute("blank", 0)
        .controlledBy({"targets", "input_lengths", "target_lengths"});
    family
        .add("ctc_step", {"log_alpha", "is_reached", "scores", "is_running", "states"},
             "Takes the paths of CTC through one frame.", ctcStep)
        .outputs({"log_alpha", "is_reached"})
        .controlledBy({"is_reached", "is_running", "states"});
    family
        .add("ctc_loss", {"log_probs", "log_alpha", "is_reached", "states", "input_lengths", "target_lengths"},
             "Each sample's CTC loss after the last frame. With zero_infinity, an infinite one has no gradient.",
             ctcLoss)
        .outputs({"losses"})
        .attribute("zero_infinity", 0)
        .controlledBy({"is_reached", "states", "input_lengths", "target_lengths"})
        .explainedBy(explainCtcLoss);
}

} // namespace backstep::ops
