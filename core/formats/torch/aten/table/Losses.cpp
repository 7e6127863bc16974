#include "core/formats/torch/aten/Checks.h"
#include "core/formats/torch/aten/Kernels.h"

#include <numbers>

namespace backstep::aten {
namespace {

/// From ATen's number for it.
const char* reductionName(const Arguments& a)
{
    switch (a.integer("reduction")) {
    case 0: return "none";
    case 1: return "mean";
    case 2: return "sum";
    default: a.refuseValueOf("reduction");
    }
}

Symbol reducedLoss(const Arguments& a, const Symbol& losses)
{
    return a.integer("reduction") == 0 ? losses : a(reductionName(a), {losses});
}

Symbol weightedIfAsked(const Arguments& a, const Symbol& losses)
{
    return a.has("weight") ? a("mul", {losses, a["weight"]}) : losses;
}

Symbol lossError(const Arguments& a)
{
    return a("sub", {a.self(), a["target"]});
}

/// Quadratic within `bound` of the target, and linear with slope 1 beyond.
Symbol smoothedError(const Arguments& a, const Symbol& bound)
{
    const Symbol error = lossError(a);
    Symbol size = a("abs", {error});
    if (bound.isConstant() && bound.asReal() == 0)
        return size;
    // A NaN takes the quadratic side, which passes it on to the gradient.
    const Symbol isFar = a("ge", {size, bound});
    const Symbol near = a("where", {isFar, 0, error});
    // In PyTorch's order, which decides where half precision overflows.
    const Symbol quadratic = a("div", {a("mul", {a("mul", {near, 0.5}), near}), bound});
    return a("where", {isFar, a("sub", {size, a("mul", {bound, 0.5})}), quadratic});
}

Symbol crossEntropyOfLogits(const Arguments& a)
{
    const Symbol& target = a["target"];
    Symbol ofPositive = a("log_sigmoid", {a.self()});
    if (a.has("pos_weight"))
        ofPositive = a("mul", {ofPositive, a("add", {a("mul", {a("sub", {a["pos_weight"], 1}), target}), 1})});
    return weightedIfAsked(a, a("sub", {a("mul", {a("rsub", {target, 1}), a.self()}), ofPositive}));
}

Symbol divergenceOf(const Arguments& a)
{
    const Symbol& target = a["target"];
    if (a.flag("log_target"))
        return a("mul", {a("exp", {target}), a("sub", {target, a.self()})});
    return a("sub", {a("xlogy", {target, target}), a("mul", {target, a.self()})});
}

/// The scores and targets with a batch axis, which one sample may come without.
struct Classified {
    Symbol scores;
    Symbol target;

    explicit Classified(const Arguments& a) : scores(a.self()), target(a["target"])
    {
        if (scores.rank == 1) {
            scores = a("unsqueeze", {scores, 0});
            target = a("unsqueeze", {target, 0});
        }
    }
};

Symbol classLoss(const Emitter& emit, const Arguments& a, const char* op, const Classified& given)
{
    return emit.make(op, {given.scores, given.target, a["weight"]},
                     {given.scores.dtype, a.integer("reduction") == 0 ? given.target.rank : 0},
                     {{"ignore_index", a.anyInteger("ignore_index")}, {"reduction", reductionName(a)}});
}

Symbol withoutAddedBatch(const Arguments& a, const Symbol& loss)
{
    return a.self().rank == 1 && a.integer("reduction") == 0 ? a("select", {loss, 0, 0}) : loss;
}

/// The log-probabilities, times the weight of their class.
Symbol weightedLogSoftmax(const Emitter& emit, const Arguments& a, const Symbol& scores)
{
    const Symbol logs = emit("log_softmax", {scores, 1});
    return a.has("weight") ? emit("transpose", {emit("mul", {emit("transpose", {logs, 1, -1}), a["weight"]}), 1, -1})
                           : logs;
}

Symbol entropyOfClasses(const Emitter& emit, const Arguments& a, const Classified& given)
{
    Symbol loss = classLoss(emit, a, "softmax_cross_entropy_loss", given);
    const double smoothing = a.real("label_smoothing");
    if (smoothing == 0)
        return loss;
    const Symbol isIgnored = emit("eq", {given.target, a["ignore_index"]});
    Symbol uniform =
        emit("masked_fill", {emit("mean", {weightedLogSoftmax(emit, a, given.scores), Dims{1}}), isIgnored, 0});
    if (a.integer("reduction") != 0)
        uniform = emit("sum", {uniform});
    if (a.integer("reduction") == 1) {
        const Symbol minusOnes = emit("full_like", {given.scores, -1});
        uniform =
            emit("div", {uniform, emit("nll_loss", {minusOnes, given.target, a["weight"], 2, a["ignore_index"]})});
    }
    return emit("sub", {emit("mul", {loss, 1 - smoothing}), emit("mul", {uniform, smoothing})});
}

Symbol entropyOfProbabilities(const Emitter& emit, const Arguments& a, const Classified& given)
{
    Symbol target = emit.castLike(given.target, given.scores);
    if (const double smoothing = a.real("label_smoothing"); smoothing != 0)
        target = emit(
            "add", {emit("mul", {target, 1 - smoothing}), emit("div", {smoothing, emit("size", {given.scores, 1})})});
    const Symbol losses =
        emit("neg", {emit("sum", {emit("mul", {weightedLogSoftmax(emit, a, given.scores), target}), Dims{1}})});
    return a.integer("reduction") == 0 ? losses : emit(reductionName(a), {losses});
}

Symbol crossEntropyOf(const Arguments& a)
{
    const Classified given(a);
    a.anyInteger("ignore_index");
    return withoutAddedBatch(a, a.branch(
                                    a("is_floating_point", {given.target}),
                                    [&](const Emitter& emit) { return entropyOfProbabilities(emit, a, given); },
                                    [&](const Emitter& emit) { return entropyOfClasses(emit, a, given); }));
}

Symbol poissonLoss(const Arguments& a)
{
    const Symbol& target = a["target"];
    Symbol loss = a.flag("log_input")
                      ? a("sub", {a("exp", {a.self()}), a("mul", {target, a.self()})})
                      : a("sub", {a.self(), a("mul", {target, a("log", {a("add", {a.self(), a["eps"]})})})});
    if (!a.flag("full"))
        return loss;
    const Symbol stirling = a("add", {a("sub", {a("mul", {target, a("log", {target})}), target}),
                                      a("log", {a("mul", {target, 2 * std::numbers::pi})}), 0.5});
    return a("add", {loss, a("masked_fill", {stirling, a("le", {target, 1}), 0})});
}

Symbol multiMarginLoss(const Arguments& a)
{
    const Symbol scores = a("atleast_2d", {a.self()});
    const Symbol target = a("reshape", {a["target"], Dims{-1, 1}});
    const Symbol shortfalls =
        a("relu", {a("add", {a("rsub", {a("gather", {scores, 1, target}), a["margin"]}), scores})});
    Symbol terms = a("scatter", {a("pow", {shortfalls, a["p"]}), 1, target, 0});
    if (a.has("weight"))
        terms = a("mul", {terms, a("take", {a["weight"], target})});
    return a("reshape_as", {a("mean", {terms, Dims{1}}), a["target"]});
}

/// A row of the target lists its classes, up to its first -1.
Symbol multilabelMarginLoss(const Arguments& a)
{
    const Symbol scores = a("atleast_2d", {a.self()});
    const Symbol target = a("atleast_2d", {requiredWithin(a, a["target"], -1, none, "the class")});
    const Symbol isListed = a("ge", {a("cummin", {target, 1}).items[0], 0});
    const Symbol classes = a("clamp_min", {target, 0});
    const Symbol mentions = a("scatter_add", {a("zeros_like", {scores}), 1, classes, a.castLike(isListed, scores)});
    const Symbol shortfalls =
        a("relu", {a("add", {a("unsqueeze", {a("rsub", {a("gather", {scores, 1, classes}), 1}), 2}),
                             a("unsqueeze", {scores, 1})})});
    const Symbol counts =
        a("logical_and", {a("unsqueeze", {isListed, 2}), a("unsqueeze", {a("eq", {mentions, 0}), 1})});
    const Symbol losses = a("mean", {a("sum", {a("where", {counts, shortfalls, 0}), Dims{1}}), Dims{1}});
    return a("reshape", {losses, a("slice", {a("size", {a.self()}), 0, -1})});
}

Symbol cosineEmbeddingLoss(const Arguments& a)
{
    const auto squaredNorm = [&](const Symbol& x) { return a("add", {a("linalg_vecdot", {x, x}), 1e-12}); };
    const Symbol cosine = a("div", {a("linalg_vecdot", {a["input1"], a["input2"]}),
                                    a("sqrt", {a("mul", {squaredNorm(a["input1"]), squaredNorm(a["input2"])})})});
    const Symbol ofUnlike =
        a("where", {a("eq", {a["target"], -1}), a("clamp_min", {a("sub", {cosine, a["margin"]}), 0}), 0});
    return a("where", {a("eq", {a["target"], 1}), a("rsub", {cosine, 1}), ofUnlike});
}

Symbol tripletLoss(const Arguments& a)
{
    const auto distance = [&](const char* from, const char* to) {
        return a("pairwise_distance", {a[from], a[to], a["p"], a["eps"]});
    };
    Symbol apart = distance("anchor", "negative");
    if (a.flag("swap"))
        apart = a("minimum", {apart, distance("positive", "negative")});
    return a("clamp_min", {a("sub", {a("add", {distance("anchor", "positive"), a["margin"]}), apart}), 0});
}

/// The second result is what the mean is divided by.
Symbol classLossWithTotalWeight(const Arguments& a)
{
    const auto loss = [&](const Symbol& scores, const Operand& reduction) {
        return a("nll_loss", {scores, a["target"], a["weight"], reduction, a["ignore_index"]});
    };
    const Symbol result = loss(a.self(), a["reduction"]);
    if (a.integer("reduction") == 0 && a.self().rank != 1)
        return tupleOf({result, a("new_zeros", {a.self(), Dims{}})});
    return tupleOf({result, loss(a("full_like", {a.self(), -1}), 2)});
}

} // namespace

void addLosses(Table& table)
{
    const auto addLoss = [&](const char* name, const char* signature, const Lowering& losses) {
        table.add(name, signature, [losses](const Arguments& a) { return reducedLoss(a, losses(a)); });
    };
    addLoss("mse_loss", "self target:t reduction=1", [](const Arguments& a) { return a("square", {lossError(a)}); });
    addLoss("l1_loss", "self target:t reduction=1", [](const Arguments& a) { return a("abs", {lossError(a)}); });
    addLoss("smooth_l1_loss", "self target:t reduction=1 beta:n=1.0",
            [](const Arguments& a) { return smoothedError(a, a["beta"]); });
    addLoss("huber_loss", "self target:t reduction=1 delta:n=1.0",
            asOneKernel([](const Arguments& a) { return a("mul", {smoothedError(a, a["delta"]), a["delta"]}); }));
    addLoss("binary_cross_entropy", "self target:t weight:t=None reduction=1", [](const Arguments& a) {
        requiredWithin(a, a.self(), 0, 1, "the probability");
        requiredWithin(a, a["target"], 0, 1, "the target");
        return weightedIfAsked(a, a.same("binary_cross_entropy", {a.self(), a["target"]}));
    });
    addLoss("binary_cross_entropy_with_logits", "self target:t weight:t=None pos_weight:t=None reduction=1",
            crossEntropyOfLogits);
    addLoss("kl_div", "self target:t reduction=1 log_target=False", divergenceOf);
    addLoss("poisson_nll_loss", "input target:t log_input full (eps:n) reduction", poissonLoss);
    addLoss("soft_margin_loss", "self target:t reduction=1",
            [](const Arguments& a) { return a("log1p", {a("exp", {a("neg", {a("mul", {a.self(), a["target"]})})})}); });
    addLoss("margin_ranking_loss", "input1:t input2:t target:t margin:n=0.0 reduction=1", [](const Arguments& a) {
        return a("clamp_min",
                 {a("rsub", {a("mul", {a["target"], a("sub", {a["input1"], a["input2"]})}), a["margin"]}), 0});
    });
    addLoss("hinge_embedding_loss", "self target:t margin:n=1.0 reduction=1", [](const Arguments& a) {
        const Symbol shortfall = a("clamp_min", {a("rsub", {a.self(), a["margin"]}), 0});
        return a("add", {a("where", {a("ne", {a["target"], 1}), shortfall, 0}),
                         a("where", {a("ne", {a["target"], -1}), a.self(), 0})});
    });
    addLoss("cosine_embedding_loss", "input1:t input2:t target:t margin:n=0.0 reduction=1", cosineEmbeddingLoss);
    addLoss("triplet_margin_loss", "anchor:t positive:t negative:t margin:n=1.0 p=2.0 eps=1e-06 swap=False reduction=1",
            tripletLoss);
    addLoss("multi_margin_loss", "self target:t p:n=1 margin:n=1 weight:t=None reduction=1", multiMarginLoss);
    addLoss("multilabel_margin_loss", "self target:t reduction=1", multilabelMarginLoss);
    table.add("multilabel_margin_loss_forward", "self target:t reduction",
              [](const Arguments& a) { return tupleOf({reducedLoss(a, multilabelMarginLoss(a)), none}); });
    table.add("nll_loss nll_loss2d nll_loss_nd", "self target:t weight:t=None reduction=1 ignore_index=-100",
              [](const Arguments& a) {
                  return withoutAddedBatch(a, classLoss(a, a, "negative_log_likelihood_loss", Classified(a)));
              });
    table.add("nll_loss_forward nll_loss2d_forward", "self target:t weight:t- reduction ignore_index",
              classLossWithTotalWeight);
    table.add("cross_entropy_loss", "self target:t weight:t=None reduction=1 ignore_index=-100 label_smoothing=0.0",
              crossEntropyOf);
}

} // namespace backstep::aten
