#include "core/ops/Operands.h"

// One step of an optimiser inside the graph, as in ONNX's training domain. `backstep train` has its own.
namespace backstep::ops {
namespace {

struct OptimizerStep {
    Expr rate;
    /// How many steps came before.
    Expr count;
    Expr x;
    /// With the gradient of the L2 penalty.
    Expr gradient;
    Exprs state;
};

/// The tensors come by kind: all parameters, all gradients, and then `stateCount` kinds of state. So do the results.
Exprs stepEach(const Call& call, int stateCount, Exprs (*update)(const Call&, const OptimizerStep&))
{
    const int given = countOf(call.inputs()) - 2;
    const int count = given / (2 + stateCount);
    if (given % (2 + stateCount) != 0 || call.outputCount() > count * (1 + stateCount))
        fail("each parameter needs {} tensors and gives {}, but there are {} and {} in all", 2 + stateCount,
             1 + stateCount, given, call.outputCount());
    Exprs results(static_cast<std::size_t>(count) * (1 + stateCount));
    for (int parameter = 0; parameter < count; ++parameter) {
        const Expr x = call.input(2 + parameter);
        requireFloat(x, "x");
        const auto ofKind = [&](int kind) { return storableIn(x, call.input(2 + kind * count + parameter)); };
        OptimizerStep step{cast(asScalar(call.input(0), "rate"), x.dtype()),
                           cast(asScalar(asIndices(call.input(1), "step"), "step"), x.dtype()), x,
                           call.real("norm_coefficient") * x + ofKind(1)};
        for (int kind = 0; kind < stateCount; ++kind)
            step.state.push_back(ofKind(2 + kind));
        const Exprs updated = update(call, step);
        for (int kind = 0; kind <= stateCount; ++kind)
            results[kind * count + parameter] = updated[kind];
    }
    return results;
}

Exprs momentumStep(const Call& call, const OptimizerStep& step)
{
    const double alpha = call.real("alpha");
    const Expr velocity =
        alpha * step.state[0] + select(step.count > 0, call.real("beta") * step.gradient, step.gradient);
    const bool looksAhead = choice(call, "mode", {"standard", "nesterov"}) == "nesterov";
    return {step.x - step.rate * (looksAhead ? step.gradient + alpha * velocity : velocity), velocity};
}

Exprs adagradStep(const Call& call, const OptimizerStep& step)
{
    const Expr rate = step.rate / (1 + step.count * call.real("decay_factor"));
    const Expr squares = step.state[0] + step.gradient * step.gradient;
    return {step.x - rate * step.gradient / (sqrt(squares) + call.real("epsilon")), squares};
}

Exprs adamStep(const Call& call, const OptimizerStep& step)
{
    const double alpha = call.real("alpha");
    const double beta = call.real("beta");
    const Expr mean = alpha * step.state[0] + (1 - alpha) * step.gradient;
    const Expr squares = beta * step.state[1] + (1 - beta) * step.gradient * step.gradient;
    const auto unbiased = [&](double decay) {
        return select(step.count > 0, 1 - pow(scalarLike(step.x, decay), step.count), 1);
    };
    const Expr rate = step.rate * (sqrt(unbiased(beta)) / unbiased(alpha));
    const Expr moved = step.x - rate * mean / (sqrt(squares) + call.real("epsilon"));
    return {(1 - call.real("norm_coefficient_post")) * moved, mean, squares};
}

} // namespace

void addOptimizers(Family family)
{
    const auto addOptimizer = [&](std::string_view name, const char* help, Exprs (*compute)(const Call&)) -> Family& {
        return family.add(name, {"rate", "step", "tensors..."}, help, compute)
            .outputs({"updated..."})
            .attribute("norm_coefficient", 0.0);
    };
    addOptimizer("momentum", "A step of descent with momentum, from parameters, gradients and velocities.",
                 [](const Call& call) { return stepEach(call, 1, momentumStep); })
        .required("alpha", 0.9)
        .required("beta", 1.0)
        .required("mode", "standard");
    addOptimizer("adagrad", "A step of AdaGrad, from parameters, gradients and sums of squares.",
                 [](const Call& call) { return stepEach(call, 1, adagradStep); })
        .attribute("decay_factor", 0.0)
        .attribute("epsilon", 1e-6);
    addOptimizer("adam", "A step of Adam, from parameters, gradients, means and mean squares.",
                 [](const Call& call) { return stepEach(call, 2, adamStep); })
        .attribute("alpha", 0.9)
        .attribute("beta", 0.999)
        .attribute("epsilon", 1e-6)
        .attribute("norm_coefficient_post", 0.0);
}

} // namespace backstep::ops
