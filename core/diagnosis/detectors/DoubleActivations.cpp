#include "core/diagnosis/detectors/Detectors.h"

#include "core/diagnosis/detectors/Common.h"
#include "core/diagnosis/survey/Probing.h"
#include "core/diagnosis/survey/Roles.h"

namespace backstep {
namespace {

/// One way of writing a loss that takes logits.
struct LossOfLogits {
    std::string_view activation;
    /// The operator that reads the logits.
    std::string_view first;
    /// One of these must follow it, unless there are none.
    std::vector<std::string_view> then;
};

const std::vector<LossOfLogits>& lossesOfLogits()
{
    static const std::vector<LossOfLogits> table{
        {"softmax", "softmax_cross_entropy_loss", {}},
        {"softmax", "log_softmax", {}},
        {"softmax", "softmax", {"log", "xlogy", "binary_cross_entropy", "negative_log_likelihood_loss"}},
        {"softmax", "reduce_log_sum_exp", {"sub"}},
        {"softmax", "exp", {"reduce_sum"}},
        {"sigmoid", "log_sigmoid", {}},
        {"sigmoid", "softplus", {}},
        {"sigmoid", "sigmoid", {"log", "xlogy", "binary_cross_entropy"}},
        {"sigmoid", "exp", {"log1p"}},
    };
    return table;
}

class ActivationFollower {
public:
    explicit ActivationFollower(Examination& examination)
        : m_program(examination.debuggee().program()),
          m_survey(examination.shared<Survey>()),
          m_roles(examination.shared<Roles>())
    {
    }

    std::optional<Finding> examine(Slot result) const
    {
        const Program::NodeInfo* activation = m_roles.producerOf(result);
        if (!activation || !isOneOf(*activation->node, {"softmax", "sigmoid"}) || !m_roles.isPartOfLoss(result))
            return std::nullopt;
        // A sign and a magnitude belong to the stable forms, such as log1p(exp(-|x|)), and so does a maximum.
        const auto keepsLogits = [&](const Edge& edge) {
            return isOneOf(*edge.node->node, {"neg", "abs"}) || subtractsMaximum(*edge.node);
        };
        for (const Reader& reader : readersOf(result, keepsLogits)) {
            for (const LossOfLogits& loss : lossesOfLogits()) {
                if (reader.node->node->op() == loss.first && isCompleted(*reader.node, loss))
                    return describe(result, reader, loss);
            }
        }
        return std::nullopt;
    }

private:
    using Edge = Dependence::Edge;

    struct Reader {
        const Program::NodeInfo* node = nullptr;
        /// From the value to it.
        std::vector<NodeId> path;
    };

    bool subtractsMaximum(const Program::NodeInfo& node) const
    {
        const Program::NodeInfo* shift = node.node->op() == "sub" ? m_roles.producerOf(node.inputs[1]) : nullptr;
        while (shift && (onlyMovesElements(*shift->node) || shift->node->op() == "detach"))
            shift = shift->inputs.empty() ? nullptr : m_roles.producerOf(shift->inputs.front());
        return shift && shift->node->op() == "reduce_max";
    }

    /// The operators of the loss that have read `start`, past views, frames and what `isPassed` accepts.
    std::vector<Reader> readersOf(Slot start, const Dependence::Filter& isPassed) const
    {
        std::vector<Reader> readers;
        std::map<Slot, std::vector<NodeId>> paths{{start, {}}};
        for (std::vector<Slot> unvisited{start}; !unvisited.empty();) {
            const Slot slot = unvisited.back();
            unvisited.pop_back();
            for (const Edge& edge : m_survey.dependence().edgesFrom(slot)) {
                if (!m_roles.carriesGradient(edge) || !m_survey[edge.to].isComputed || !m_roles.isPartOfLoss(edge.to))
                    continue;
                std::vector<NodeId> path = paths[slot];
                if (edge.node)
                    path.push_back(edge.node->node->id());
                if (!edge.node || onlyMovesElements(*edge.node->node) || isPassed(edge)) {
                    if (paths.try_emplace(edge.to, std::move(path)).second)
                        unvisited.push_back(edge.to);
                } else if (edge.node->inputs.front() == slot || edge.node->definition->isElementwise) {
                    // Probabilities are right as the target of a cross-entropy.
                    readers.push_back({edge.node, std::move(path)});
                }
            }
        }
        return readers;
    }

    bool isCompleted(const Program::NodeInfo& first, const LossOfLogits& loss) const
    {
        const auto isAwaited = [&](const Node& node) { return std::ranges::count(loss.then, node.op()) > 0; };
        // An epsilon, a clamp or 1 - p may stand before the logarithm.
        const auto guardsLogarithm = [&](const Edge& edge) {
            const Node& node = *edge.node->node;
            return !isAwaited(node) && isOneOf(node, {"add", "sub", "clip", "max", "neg"}) && loss.first != "exp";
        };
        return loss.then.empty() ||
               std::ranges::any_of(readersOf(first.outputs.front(), guardsLogarithm),
                                   [&](const Reader& reader) { return isAwaited(*reader.node->node); });
    }

    Finding describe(Slot result, const Reader& reader, const LossOfLogits& loss) const
    {
        const Node& node = *m_roles.producerOf(result)->node;
        const Provenance& provenance = reader.node->node->provenance();
        const std::string& lossName = provenance.sourceOp.empty() ? reader.node->node->op() : provenance.sourceOp;
        const Survey::Measure& probabilities = m_survey[result].value;
        Finding finding{
            .kind = Finding::Kind::DoubleActivation,
            .mechanism = "probabilities_as_logits",
            .position = positionAfter(node, probabilities.trips, Pass::Forward),
            .node = node.id(),
            .value = m_program.slot(result).value->id(),
            .title = fmt::format("{} feeds a loss that applies its own {}", operatorInModule(node), loss.activation),
            .cause = fmt::format("{} takes these probabilities for logits. They lie between 0 and 1, so no prediction "
                                 "can become confident, and the loss stays high.",
                                 lossName),
            .evidence = {{"activation", node.op()},
                         {"loss", reader.node->node->name()},
                         {"range", std::vector{probabilities.summary.min, probabilities.summary.max}}},
            .reaches = m_roles.gradientsBehind(result),
            .path = reader.path};
        finding.reaches.insert(finding.reaches.begin(), m_program.slot(m_program.loss()).value->name());
        return finding;
    }

    const Program& m_program;
    const Survey& m_survey;
    const Roles& m_roles;
};

} // namespace

void findDoubleActivations(Examination& examination)
{
    const ActivationFollower follower(examination);
    std::vector<Finding> findings;
    for (Slot slot = 0; slot < examination.debuggee().program().machineSlotCount(); ++slot) {
        if (std::optional<Finding> finding = follower.examine(slot))
            findings.push_back(std::move(*finding));
    }
    addGrouped(examination.diagnosis().findings, std::move(findings),
               [](const Finding& first, const Finding& other) { return first.path.back() == other.path.back(); });
}

} // namespace backstep
