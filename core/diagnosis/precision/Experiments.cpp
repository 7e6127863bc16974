#include "core/diagnosis/precision/Experiments.h"

#include "core/ops/Retype.h"

#include <cmath>

namespace backstep {
namespace {

/// By how much an experiment must change the error to have found its cause.
constexpr double tellingFactor = 3;
constexpr double mendedError = 0.05;
constexpr int wholeModel = std::numeric_limits<int>::max();

double typicalOf(const std::vector<double>& errors)
{
    double squares = 0;
    for (const double error : errors)
        squares += std::pow(std::min(error, 1.0), 2);
    return std::sqrt(squares / static_cast<double>(errors.size()));
}

std::vector<const Node*> nodesOf(const Graph& graph, const std::set<NodeId>& ids)
{
    std::vector<const Node*> nodes;
    std::ranges::transform(ids, std::back_inserter(nodes), [&](NodeId id) { return graph.node(id); });
    return nodes;
}

/// Float32 has more digits than either half, but no more range than bfloat16.
DType wideTypeFor(const Symptom& symptom)
{
    const bool lacksRange = symptom.loss == Loss::Overflow || symptom.loss == Loss::Underflow;
    const bool fitsFloat32 = symptom.dtype == DType::Float16 || (symptom.dtype == DType::BFloat16 && !lacksRange);
    return fitsFloat32 ? DType::Float32 : DType::Float64;
}

/// A gradient has the type of its weight, so it is only mended if that is wide too.
std::set<ValueId> widenInputsOf(const std::vector<const Node*>& nodes, Graph& graph, NamedTensors& inputs)
{
    std::set<ValueId> widened;
    for (const Node* node : nodes) {
        for (const Value* input : node->inputs()) {
            if (input->node() != node->graph()->root()->paramNode() || !widened.insert(input->id()).second)
                continue;
            const auto given = std::ranges::find(inputs, input->name(), &NamedTensor::name);
            if (!isHalf((given == inputs.end() ? input->stored()->tensor : given->tensor).dtype())) {
                widened.erase(input->id());
                continue;
            }
            retypeFloats(*graph.value(input->id()), DType::Float32);
            if (given != inputs.end())
                given->tensor = retypedFloats(given->tensor, DType::Float32);
        }
    }
    return widened;
}

} // namespace

Experiments::Experiments(Examination& examination, const Project& wide, const ValueDTypes& dtypes,
                         const std::vector<Deviation>& spoiled)
    : m_examination(examination), m_wide(wide), m_dtypes(dtypes)
{
    const Results& own = examination.shared<OwnResults>().results;
    m_pass = own[spoiled.front().index].pass;
    const double worst = std::min(1.0, std::ranges::max(spoiled, {}, &Deviation::error).error);
    std::vector<double> errors;
    for (const Deviation& deviation : spoiled) {
        if (2 * deviation.error >= worst) {
            m_labels.insert(own[deviation.index].label());
            errors.push_back(deviation.error);
        }
    }
    m_error = typicalOf(errors);
}

double Experiments::errorOf(Project project)
{
    const Trial trial = runTrial(m_examination, std::move(project), m_pass == Pass::Backward);
    const Results& reference = m_examination.shared<Reference>().results();
    std::vector<double> errors;
    for (const Deviation& deviation : deviationsOf(trial.results, reference)) {
        if (m_labels.contains(reference[deviation.referenceIndex].label()))
            errors.push_back(deviation.error);
    }
    return errors.empty() ? std::nan("") : typicalOf(errors);
}

std::vector<const Node*> Experiments::regionOf(const Suspect& suspect, int depth) const
{
    const Graph& graph = m_examination.session().graph();
    const bool isForward = suspect.symptom->element.pass == Pass::Forward;
    // A number that its type cannot hold must stay wide until it fits again, and so must what it meets on its way.
    if (suspect.isOfRange()) {
        const std::vector<const Node*> way =
            nodesAround(nodesOf(graph, suspect.losers), isForward ? Towards::Readers : Towards::Operands, depth);
        std::vector<const Node*> region = nodesAround(way, Towards::Operands, 1);
        const auto isOfNoHelp = [](const Node* node) { return computesElements(*node) && node->op() != "cast"; };
        region.erase(std::remove_if(region.begin() + std::ssize(way), region.end(), isOfNoHelp), region.end());
        return region;
    }
    std::set<NodeId> centre = suspect.exposers;
    centre.insert(suspect.losers.begin(), suspect.losers.end());
    std::vector<const Node*> region = nodesAround(nodesOf(graph, centre), Towards::Operands, depth);
    // A gradient is made of the values before its node and of the gradients after it.
    if (!isForward)
        std::ranges::copy(nodesAround(nodesOf(graph, centre), Towards::Readers, depth), std::back_inserter(region));
    return region;
}

bool Experiments::tryWidening(const Suspect& suspect, const std::vector<const Node*>& nodes, Proof& proof)
{
    Project project = m_examination.project();
    std::unique_ptr<Graph> graph = project.graph->clone();
    const DType wide = wideTypeFor(*suspect.symptom);
    std::set<NodeId> ids;
    for (const Node* node : nodes) {
        if (definitionOf(*node).compute && node->op() != op::Constant)
            ids.insert(node->id());
    }
    const bool losesGradient = suspect.symptom->element.pass == Pass::Backward && wide == DType::Float32;
    widenNodes(*graph, ids, wide, m_dtypes,
               losesGradient ? widenInputsOf(nodes, *graph, project.inputs) : std::set<ValueId>());
    project.graph = std::move(graph);
    const double error = errorOf(std::move(project));
    // A larger region is only worth it if it does clearly better.
    if (!(error * tellingFactor <= (proof.widened.empty() ? m_error : proof.errorWhenWidened)))
        return false;
    proof = {proof.errorAlone, std::move(ids), wide, error};
    return true;
}

std::optional<Proof> Experiments::convict(const Suspect& suspect)
{
    Proof proof;
    std::vector<int> depths{2, 5};
    if (suspect.isOfRange()) {
        Project alone = m_wide;
        std::unique_ptr<Graph> graph = m_wide.graph->clone();
        narrowNodes(*graph, m_examination.session().graph(), suspect.losers, m_dtypes);
        alone.graph = std::move(graph);
        proof.errorAlone = errorOf(std::move(alone));
        if (!(*proof.errorAlone * 2 >= m_error))
            return std::nullopt;
        depths = m_examination.options().explains ? std::vector{4, 10, wholeModel} : std::vector<int>();
    } else if (suspect.symptom->isEvident) {
        depths = {0, 1};
    }
    std::size_t tried = 0;
    for (const int depth : depths) {
        const std::vector<const Node*> region = regionOf(suspect, depth);
        if (std::exchange(tried, region.size()) == region.size() || !tryWidening(suspect, region, proof))
            continue;
        // The suspect is guilty, but a remedy must do better than a third.
        if (proof.errorWhenWidened <= mendedError || !m_examination.options().explains)
            break;
    }
    return suspect.isOfRange() || !proof.widened.empty() ? std::optional(proof) : std::nullopt;
}

std::optional<Proof> Experiments::convictTogether(const std::vector<Suspect>& suspects)
{
    constexpr int depth = 3;
    std::vector<const Node*> region;
    for (const Suspect& suspect : suspects)
        std::ranges::copy(regionOf(suspect, suspect.symptom->isEvident ? 1 : depth), std::back_inserter(region));
    Proof proof;
    return tryWidening(suspects.front(), region, proof) ? std::optional(proof) : std::nullopt;
}

} // namespace backstep
