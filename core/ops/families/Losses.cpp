#include "core/ops/Composites.h"
#include "core/ops/Operands.h"
#include "core/ops/Sampling.h"

namespace backstep::ops {
namespace {

/// Of [batch, classes, ...], with the call's targets, weights and attributes.
Expr likelihoodLoss(const Call& call, Expr logProbabilities)
{
    const DimsRef sizes = logProbabilities.sizes();
    Expr targets = asIndices(call.input(1), "target");
    requireSizes(targets, joined({sizes[0]}, sizes.slice(2)), "target");
    const Expr isIgnored = call.hasAttribute("ignore_index")
                               ? equal(targets, integer(call.trace(), call.integer("ignore_index")))
                               : full(call.trace(), DType::Bool, targets.sizes(), 0);
    targets = fromTheFront(select(isIgnored, 0, targets), sizes[1], "the target class");

    Expr weights = scalarLike(logProbabilities, 1);
    if (call.hasInput(2)) {
        requireSizes(call.input(2), {sizes[1]}, "weight");
        const Expr picked = gather(storableIn(logProbabilities, call.input(2)), 0, reshape(targets, {targets.count()}));
        weights = reshape(picked, targets.sizes());
    }
    const Expr chosen = squeeze(gather(logProbabilities, 1, unsqueeze(targets, 1)), 1);
    const Expr losses = select(isIgnored, 0, -chosen * weights);
    const std::string_view reduction = choice(call, "reduction", {"mean", "sum", "none"});
    if (reduction == "none")
        return losses;
    const auto total = [](Expr x) { return reshape(sum(x, allAxes(x)), {}); };
    return reduction == "sum" ? total(losses) : total(losses) / total(select(isIgnored, 0, weights));
}

Expr classScores(const Call& call)
{
    requireFloat(call.input(0), "x");
    requireRankAtLeast(call.input(0), 2, "x");
    return call.input(0);
}

Expr negativeLogLikelihood(const Call& call)
{
    return likelihoodLoss(call, classScores(call));
}

Exprs softmaxCrossEntropy(const Call& call)
{
    const Expr logProbabilities = logSoftmax(classScores(call), 1);
    return {likelihoodLoss(call, logProbabilities), logProbabilities};
}

/// The floors are PyTorch's, and keep a certain and wrong prediction finite.
Expr binaryCrossEntropy(Expr p, Expr target)
{
    const auto floored = [](Expr x, double floor) { return maximum(x, scalarLike(x, floor)); };
    const Expr loss = (target - 1) * floored(log1p(-p), -100) - target * floored(log(p), -100);
    return withGradient(loss, {p, target}, [=](Expr gradient, Expr) {
        return Exprs{gradient * (p - target) / floored((1 - p) * p, 1e-12F), -gradient * log(p / (1 - p))};
    });
}

} // namespace

void addLosses(Family family)
{
    family
        .add("negative_log_likelihood_loss", {"x", "target", "weight?"},
             "Minus the log-probability in x of each target class.", negativeLogLikelihood)
        .autocastsToFloat32()
        .outputs({"loss"})
        .optional("ignore_index", -100)
        .attribute("reduction", "mean");
    family
        .add("softmax_cross_entropy_loss", {"x", "target", "weight?"},
             "The negative log-likelihood of the softmax of the scores x.", softmaxCrossEntropy)
        .autocastsToFloat32()
        .outputs({"loss", "log_probabilities?"})
        .optional("ignore_index", -100)
        .attribute("reduction", "mean");
    family.add("binary_cross_entropy", "The loss of each probability a for its target b.", binaryCrossEntropy)
        .autocastsToFloat32()
        .elementwise();
}

} // namespace backstep::ops
