#include "core/diagnosis/remedies/cures/Cures.h"

#include "core/ops/Retype.h"

#include <set>

namespace backstep::cures {
namespace {

using formulas::Rewrite;

struct Form {
    Cure cure = Cure::StableForm;
    /// The forms with one label are one edit, in which each copy of a node takes the first that fits it.
    std::string_view label;
    std::string_view pattern;
    std::string_view replacement;
    /// What else must hold.
    bool (*condition)(const Ailment&, const Rewrite&) = nullptr;
};

const Value& variableOf(const Ailment& ailment, const Rewrite& rewrite, const std::string& name)
{
    return *ailment.graph.value(rewrite.variables.at(name));
}

bool isMaskedExponential(const Ailment& ailment, const Rewrite& rewrite)
{
    const Node& weights = *variableOf(ailment, rewrite, "w").node();
    return std::ranges::any_of(
        std::to_array({"exp(x) * m", "softmax(x) * m", "where(m, exp(x), 0)", "where(m, 0, exp(x))"}),
        [&](const char* pattern) { return !formulas::findRewrites(weights, pattern, "x", ailment.types).empty(); });
}

/// An exporter may have rounded it to 0 already.
bool isLostEpsilon(const Ailment& ailment, const Rewrite& rewrite)
{
    const std::optional<double> epsilon = formulas::numberOf(variableOf(ailment, rewrite, "eps"));
    return ailment.floatTypeOf(*ailment.graph.node(rewrite.root)->output()) == DType::Float16 && epsilon &&
           *epsilon >= 0 && retypedFloats(Tensor::scalar(*epsilon), DType::Float16).item() == 0;
}

/// A block under `no_grad` has one too, which is in nobody's text.
bool isWrittenDetach(const Ailment& ailment, const Rewrite& rewrite)
{
    return ailment.graph.node(rewrite.root)->provenance().sourceOp != "no_grad";
}

const std::vector<Form>& formTable()
{
    using enum Cure;
    // clang-format off
    static const std::vector<Form> table{
        {StableForm, "Use logsumexp", "log(sum(exp(x)))", "logsumexp(x)"},
        {StableForm, "Use logaddexp", "log(exp(x) + exp(y))", "logaddexp(x, y)"},
        {StableForm, "Use log_softmax", "log(softmax(x))", "log_softmax(x)"},
        {StableForm, "Use log_softmax", "log(exp(x) / sum(exp(x)))", "log_softmax(x)"},
        {StableForm, "Use log_sigmoid", "log(sigmoid(x))", "log_sigmoid(x)"},
        {StableForm, "Use log_sigmoid", "log(1 - sigmoid(x))", "log_sigmoid(-x)"},
        {StableForm, "Use log_sigmoid", "log1p(-sigmoid(x))", "log_sigmoid(-x)"},
        {StableForm, "Use log_sigmoid", "log(1 / (1 + exp(-x)))", "log_sigmoid(x)"},
        {StableForm, "Use log_sigmoid", "log(1 - 1 / (1 + exp(-x)))", "log_sigmoid(-x)"},
        {StableForm, "Use softplus", "log(1 + exp(x))", "softplus(x)"},
        {StableForm, "Use softplus", "log1p(exp(x))", "softplus(x)"},
        {StableForm, "Use sigmoid", "1 / (1 + exp(-x))", "sigmoid(x)"},
        {StableForm, "Use sigmoid", "1 / (1 + exp(x))", "sigmoid(-x)"},
        {StableForm, "Use sigmoid", "y / (1 + exp(-x))", "y * sigmoid(x)"},
        {StableForm, "Use sigmoid", "exp(x) / (1 + exp(x))", "sigmoid(x)"},
        {StableForm, "Use softmax, which subtracts the maximum", "exp(x) / sum(exp(x))", "softmax(x)"},
        {StableForm, "Use softmax, which subtracts the maximum", "exp(x) * m / sum(exp(x) * m)", "softmax(x) * m / sum(softmax(x) * m)"},
        {StableForm, "Subtract the mean before squaring", "mean(square(x)) - square(mean(x))", "variance(x)"},
        {StableForm, "Add the logarithms of the factors", "log(prod(x))", "sum(log(x))"},
        {StableForm, "Use a norm, whose slope at 0 is 0", "sqrt(sum(square(x)))", "norm(x)"},
        {StableForm, "Use a norm, whose slope at 0 is 0", "sum(square(x)) ** 0.5", "norm(x)"},
        {StableForm, "Use log1p", "log(1 + x)", "log1p(x)"},
        {StableForm, "Use expm1", "exp(x) - 1", "expm1(x)"},
        {StableForm, "Use expm1", "1 - exp(x)", "-expm1(x)"},

        {Mask, "Take 0 * log(0) as 0", "w * log(x)", "w * log(where((w == 0) & (x == 0), 1, x))"},

        {EmptyRow, "Give zeros to a row that is wholly masked", "softmax(x)", "where(x == -inf, 0, softmax(where(row_max(x) == -inf, 0, x)))"},
        {EmptyRow, "Give zeros to a row that is wholly masked", "w / sum(w)", "w / where(sum(w) == 0, 1, sum(w))", isMaskedExponential},

        {NoSlope, "Pass no gradient where the operand is 0", "sqrt(x)", "sqrt(where(x == 0, 0, x))"},
        {NoSlope, "Pass no gradient where the operand is 0", "x ** p", "where(x == 0, 0, x) ** p"},
        {NoSlope, "Pass no gradient where the operand is 1", "acosh(x)", "acosh(where(x == 1, 1, x))"},
        // A cosine may be beyond 1 by rounding, in any type.
        {NoSlope, "Pass no gradient where the operand is 1 or -1", "acos(x)", "acos(where((1 <= abs(x)) & (abs(x) <= 1.000001), sign(x), x))"},
        {NoSlope, "Pass no gradient where the operand is 1 or -1", "asin(x)", "asin(where((1 <= abs(x)) & (abs(x) <= 1.000001), sign(x), x))"},
        {NoSlope, "Pass no gradient to scores of -Inf", "logsumexp(x)", "logsumexp(where(x == -inf, -inf, x))"},
        {NoSlope, "Pass no gradient to scores of -Inf", "logcumsumexp(x)", "logcumsumexp(where(x == -inf, -inf, x))"},

        // What lost its epsilon is 0, and a root has no slope there.
        {Epsilon, "Use an epsilon of 1e-4, which float16 holds", "sqrt(x) + eps", "sqrt(where(x == 0, 0, x)) + 1e-4", isLostEpsilon},
        {Epsilon, "Use an epsilon of 1e-4, which float16 holds", "x + eps", "x + 1e-4", isLostEpsilon},
        {Epsilon, "Use an epsilon of 1e-4, which float16 holds", "at_least(x, eps)", "at_least(x, 1e-4)", isLostEpsilon},

        {Clamp, "Take a negative operand, which is only rounding, as 0", "sqrt(x)", "sqrt(where(x <= 0, 0, x))"},

        {Reconnection, "Remove the detach", "detach(x)", "x", isWrittenDetach},
    };
    // clang-format on
    return table;
}

std::optional<Site> siteOfForm(const Form& first, const Ailment& ailment, const Node& node)
{
    for (const Form& form : formTable()) {
        if (form.label != first.label)
            continue;
        for (Rewrite& rewrite : formulas::findRewrites(node, form.pattern, form.replacement, ailment.types)) {
            if (!form.condition || form.condition(ailment, rewrite))
                return Site{std::move(rewrite), !form.condition};
        }
    }
    return std::nullopt;
}

/// The nodes a few steps before or after one, nearest first.
std::vector<const Node*> neighboursOf(const Node& start, bool areBefore)
{
    constexpr int mostSteps = 5;
    constexpr std::size_t mostNodes = 48;
    std::vector<const Node*> reached{&start};
    const auto reach = [&](const Node* node) {
        if (node && reached.size() < mostNodes && formulas::functionOfOperator(node->op()) &&
            std::ranges::count(reached, node) == 0)
            reached.push_back(node);
    };
    std::size_t next = 0;
    for (int step = 0; step < mostSteps; ++step) {
        for (const std::size_t end = reached.size(); next < end; ++next) {
            const Node& node = *reached[next];
            for (const Value* value : areBefore ? node.inputs() : node.outputs()) {
                if (areBefore)
                    reach(value->node());
                for (const Use& use : areBefore ? std::vector<Use>() : value->uses())
                    reach(use.user);
            }
        }
    }
    return {reached.begin() + 1, reached.end()};
}

/// The node whose form is at fault: the blamed one, one that it is part of, or one that has spoiled its operand.
const Node* findRoot(const Form& form, const Ailment& ailment)
{
    if (siteOfForm(form, ailment, ailment.blamed))
        return &ailment.blamed;
    for (const Node* node : neighboursOf(ailment.blamed, false)) {
        const std::optional<Site> site = siteOfForm(form, ailment, *node);
        const auto isBlamed = [&](const auto& call) { return call.second == ailment.blamed.id(); };
        if (site && std::ranges::any_of(site->rewrite.calls, isBlamed))
            return node;
    }
    if (form.cure != Cure::StableForm && form.cure != Cure::Epsilon)
        return nullptr;
    const std::vector<const Node*> before = neighboursOf(ailment.blamed, true);
    const auto root =
        std::ranges::find_if(before, [&](const Node* node) { return siteOfForm(form, ailment, *node).has_value(); });
    return root == before.end() ? nullptr : *root;
}

} // namespace

std::vector<Proposal> byForm(Cure cure, const Ailment& ailment)
{
    std::vector<Proposal> proposals;
    std::set<std::string_view> labels;
    for (const Form& form : formTable()) {
        const Node* root = form.cure == cure && labels.insert(form.label).second ? findRoot(form, ailment) : nullptr;
        if (!root)
            continue;
        const auto siteAt = [&](const Node& node) { return siteOfForm(form, ailment, node); };
        if (std::optional<Proposal> proposal = atEveryCopy(cure, std::string(form.label), ailment, *root, siteAt))
            proposals.push_back(std::move(*proposal));
    }
    return proposals;
}

} // namespace backstep::cures
