#include "core/train/Trainer.h"

#include "core/train/Batches.h"
#include "core/train/Criterion.h"
#include "core/train/Data.h"
#include "core/train/Optimizer.h"
#include "core/train/Parameters.h"
#include "core/train/Replica.h"
#include "core/train/Replicas.h"

#include <cmath>

namespace backstep {
namespace {

/// What the replicas tell each other beside their gradients. It is summed over the ranks.
struct Tidings {
    Tidings(int parameterCount, int replicaCount)
        : parameters(parameterCount), numbers(2 + parameterCount + 2 * replicaCount)
    {
    }

    double& loss() { return numbers[0]; }
    double& stops() { return numbers[1]; }
    double& hasGradient(int parameter) { return numbers[2 + parameter]; }
    double& isBad(int replica) { return numbers[2 + parameters + 2 * replica]; }
    double& hasFailed(int replica) { return numbers[3 + parameters + 2 * replica]; }

    int parameters;
    std::vector<double> numbers;
};

/// The first parts are one longer where the rows do not divide evenly.
DimsRef rowsOfPart(DimsRef rows, int part, int parts)
{
    const std::size_t each = rows.size() / parts;
    const std::size_t rest = rows.size() % parts;
    const auto index = static_cast<std::size_t>(part);
    return rows.slice(index * each + std::min(index, rest), each + (index < rest ? 1 : 0));
}

Project withBatch(Project project, const NamedTensors& batch)
{
    const std::shared_ptr<Graph> graph = project.graph->clone();
    for (const auto& [name, rows] : batch) {
        // A share of a batch need not have the declared number of rows.
        Type type = graph->findValue(name)->type();
        if (type.shape && type.shape->front().size.value_or(rows.sizes().front()) != rows.sizes().front())
            type.shape->front() = {};
        graph->findValue(name)->setType(type);
    }
    std::erase_if(project.inputs, [&](const NamedTensor& input) { return findTensor(batch, input.name) != nullptr; });
    project.inputs.insert(project.inputs.end(), batch.begin(), batch.end());
    project.graph = graph;
    return project;
}

TrainingOptions validated(TrainingOptions options)
{
    options.requireValid();
    return options;
}

} // namespace

class Trainer::State {
public:
    explicit State(Setup setup)
        : original(std::move(setup.project)),
          options(validated(setup.state.options)),
          steps(setup.state.steps),
          seed(setup.state.seed.value_or(original.options.seed)),
          project(withCriterion(original, options)),
          batches(setup.dataFile.empty() ? setup.data : readTrainingData(setup.dataFile, project, notices),
                  *project.graph, {options.batchSize, options.shuffles, seed}, notices),
          replicas(std::move(setup.devices), setup.cluster),
          parameters(parameterTreeOf(project, options)),
          weights(parameters.selected({.onlyWritable = true}).copiedTo(home(), home())),
          trained(weights.keyPaths(Tree::Depth::Recursive, {Tree::Kind::Tensor})),
          optimizer(options, weights, setup.state.optimizerState, home())
    {
        if (trained.empty())
            fail("there is nothing to train: the model has no parameter that is not frozen");
        if (!options.target.empty() && !batches.has(options.target) && !findTensor(project.inputs, options.target))
            fail("the data has no array {} to be the target", options.target);
        if (replicas.totalCount() > 1 && !batches.hasData())
            fail("replicas share out the rows of a batch, so they need --data");
        project.options.withRespectTo = trained;
        const NamedTensors constants = resolveConstants();
        const auto program = std::make_shared<const Program>(project.graph, project.options);
        for (int local = 0; local < replicas.localCount(); ++local)
            m_workers.push_back(std::make_unique<Replica>(program, project.options, replicas.device(local), constants));
        m_differences.reserve(trained.size());
        for (std::size_t index = 0; index < trained.size(); ++index)
            m_differences.emplace_back(
                home(), [](prim::Trace&, const std::vector<prim::Expr>& x) { return std::vector{x[0] - x[1]}; });
        if (replicas.totalCount() > 1)
            m_isMean = lossIsMean();
    }

    Device& home() const { return *replicas.device(); }
    std::uint64_t seedOf(int replica) const { return derivedSeed(seed, 1 + replica, steps); }

    TrainingState savedState() const { return {options, steps, seed, optimizer.savedState()}; }

    StepReport step(Wishes wishes)
    {
        StepReport report{.step = steps, .isLast = wishes.isLast};
        const Dims rows = batches.rowsOf(steps);
        Replica::Result result = replicas.totalCount() == 1 ? runAlone(rows, report) : runTogether(rows, report);
        report.loss = result.loss;
        auto summary = result.summaries.begin();
        for (const Tensor& gradient : result.gradients) {
            const std::optional<double> norm =
                gradient.defined() ? std::optional((summary++)->fullNorm()) : std::nullopt;
            report.parameters.push_back({norm});
            report.gradientNorm =
                std::isnan(norm.value_or(0)) ? *norm : std::hypot(report.gradientNorm, norm.value_or(0));
        }
        if (!report.badReplica && !result.isFinite())
            report.badReplica = -1;
        if (report.badReplica)
            return report;

        constexpr double clippingEpsilon = 1e-6;
        const double scale =
            options.clipNorm ? std::min(1.0, *options.clipNorm / (report.gradientNorm + clippingEpsilon)) : 1;
        const std::vector<Tensor> before = weights.tensors();
        optimizer.update(weights, result.gradients, scale, options.rate);
        ++steps;
        if (wishes.measuresUpdates)
            measureUpdates(before, report);
        return report;
    }

    const Project original;
    TrainingOptions options;
    std::int64_t steps;
    std::uint64_t seed;
    std::vector<std::string> notices;
    /// With the criterion, and every input that is not in the data.
    Project project;
    Batches batches;
    Replicas replicas;
    Tree parameters;
    /// The trained ones, on the first replica's device.
    Tree weights;
    std::vector<std::string> trained;
    Optimizer optimizer;

private:
    NamedTensors resolveConstants()
    {
        const NamedTensors batch = batches.take(batches.rowsOf(steps));
        ResolvedInputs resolved = resolveInputs(withBatch(project, batch), {.seed = seed});
        notices.insert(notices.end(), resolved.notices.begin(), resolved.notices.end());
        std::erase_if(resolved.tensors, [&](const NamedTensor& input) {
            return findTensor(batch, input.name) || std::ranges::count(trained, input.name) > 0;
        });
        // A step's project has another seed, so it must hold what this one made up.
        for (const NamedTensor& input : resolved.tensors) {
            if (!findTensor(project.inputs, input.name) && !project.graph->findValue(input.name)->stored())
                project.inputs.push_back(input);
        }
        return std::move(resolved.tensors);
    }

    /// A mean over the rows stays as it is when each row comes twice, and a sum doubles.
    bool lossIsMean()
    {
        const Dims rows = batches.rowsOf(0);
        Dims share = rowsOfPart(rows, 0, replicas.totalCount()).vec();
        const auto lossOf = [&] { return m_workers.front()->run(weights.named(), batches.take(share), 0).loss; };
        try {
            const double once = lossOf();
            share.insert(share.end(), rows.begin(), rows.begin() + std::ssize(share));
            const bool isSum = lossOf() / once > std::sqrt(2.0);
            notices.push_back(isSum ? "the loss is a sum over the rows, so the replicas' gradients are added up"
                                    : "the loss is a mean over the rows, so each replica counts by its share of them");
            return !isSum;
        } catch (const Error& error) {
            fail("replicas need a model that takes any number of rows, but with {} it fails: {}", share.size(),
                 error.what());
        }
    }

    Replica::Result runAlone(DimsRef rows, StepReport& report)
    {
        try {
            Replica::Result result = m_workers.front()->run(weights.named(), batches.take(rows), seedOf(0));
            report.badReplica = result.isFinite() ? std::nullopt : std::optional(0);
            return result;
        } catch (const Error& error) {
            fail("step {}: {}", steps, error.what());
        }
    }

    /// Gives its gradients, weighted and at least in float32, with zeros for those that are absent.
    Tree runShare(int local, DimsRef rows, Tidings& tidings, std::string& failure)
    {
        const int replica = replicas.first() + local;
        const DimsRef share = rowsOfPart(rows, replica, replicas.totalCount());
        const double weight = m_isMean ? static_cast<double>(share.size()) / static_cast<double>(rows.size()) : 1;
        Device& device = *replicas.device(local);
        Replica::Result result{.gradients = std::vector<Tensor>(trained.size())};
        try {
            if (!share.empty())
                result = m_workers[local]->run(weights.copiedTo(device, home()).named(), batches.take(share),
                                               seedOf(replica));
        } catch (const Error& error) {
            tidings.hasFailed(replica) = 1;
            failure = failure.empty() ? fmt::format("step {}, {}: {}", steps, replicas.nameOf(replica), error.what())
                                      : failure;
        }
        tidings.loss() += weight * result.loss;
        tidings.isBad(replica) = result.isFinite() ? 0 : 1;
        std::vector<Tensor> tensors = weights.tensors();
        for (int index = 0; index < countOf(tensors); ++index) {
            const Tensor& gradient = result.gradients[index];
            const DType dtype = heldAs(tensors[index].dtype());
            tidings.hasGradient(index) += gradient.defined() ? 1 : 0;
            tensors[index] = gradient.defined() ? m_workers[local]->scaled(index, gradient, weight)
                                                : Tensor::full(dtype, {}, 0).broadcastTo(tensors[index].sizes());
        }
        return weights.rebuilt(tensors);
    }

    Replica::Result runTogether(DimsRef rows, StepReport& report)
    {
        Tidings tidings(countOf(trained), replicas.totalCount());
        tidings.stops() = report.isLast ? 1 : 0;
        std::string failure;
        std::vector<Tree> gradients;
        gradients.reserve(replicas.localCount());
        for (int local = 0; local < replicas.localCount(); ++local)
            gradients.push_back(runShare(local, rows, tidings, failure));
        replicas.crossReplicaSum(gradients, 1, tidings.numbers);

        report.isLast = tidings.stops() > 0;
        for (int replica = 0; replica < replicas.totalCount(); ++replica) {
            if (tidings.hasFailed(replica) > 0)
                throw SharedFailure(
                    failure.empty() ? fmt::format("step {}: {} has failed", steps, replicas.nameOf(replica)) : failure);
            if (tidings.isBad(replica) > 0 && !report.badReplica)
                report.badReplica = replica;
        }
        Replica::Result total{tidings.loss(), gradients.front().tensors()};
        for (int index = 0; index < countOf(trained); ++index) {
            if (tidings.hasGradient(index) > 0)
                home().summarize(total.gradients[index]);
            else
                total.gradients[index] = {};
        }
        total.summaries = home().takeSummaries();
        return total;
    }

    void measureUpdates(const std::vector<Tensor>& before, StepReport& report)
    {
        const std::vector<Tensor> after = weights.tensors();
        for (std::size_t index = 0; index < after.size(); ++index) {
            home().summarize(m_differences[index]({after[index], before[index]}).front());
            home().summarize(before[index]);
        }
        const std::vector<Summary> summaries = home().takeSummaries();
        for (std::size_t index = 0; index < after.size(); ++index) {
            if (const double size = summaries[2 * index + 1].fullNorm(); size > 0)
                report.parameters[index].updateRatio = summaries[2 * index].fullNorm() / size;
        }
    }

    std::vector<std::unique_ptr<Replica>> m_workers;
    std::vector<JitFunction> m_differences;
    bool m_isMean = true;
};

Trainer::Trainer(Setup setup) : m_state(std::make_unique<State>(std::move(setup))) {}
Trainer::~Trainer() = default;

StepReport Trainer::step(Wishes wishes)
{
    return m_state->step(wishes);
}

void Trainer::setRate(double rate)
{
    TrainingOptions options = m_state->options;
    options.rate = rate;
    m_state->options = validated(options);
}

std::int64_t Trainer::stepsMade() const
{
    return m_state->steps;
}

std::int64_t Trainer::stepsPerEpoch() const
{
    return m_state->batches.stepsPerEpoch();
}

const Tree& Trainer::parameters() const
{
    return m_state->parameters;
}

const std::vector<std::string>& Trainer::trained() const
{
    return m_state->trained;
}

const std::vector<std::string>& Trainer::notices() const
{
    return m_state->notices;
}

std::string Trainer::nameOfReplica(int replica) const
{
    return replica < 0 ? "the sum over the replicas" : m_state->replicas.nameOf(replica);
}

NamedTensors Trainer::weights() const
{
    const Tree current = m_state->weights.copiedTo(m_state->home().host(), m_state->home());
    NamedTensors all = m_state->parameters.named();
    for (auto& [name, tensor] : all) {
        if (std::ranges::count(m_state->trained, name) > 0)
            tensor = current.at(name).tensor();
    }
    return all;
}

Project Trainer::checkpoint() const
{
    Project project = withWeights(m_state->original, weights());
    project.training = std::make_shared<TrainingState>(m_state->savedState());
    return project;
}

Project Trainer::nextStep(int replica) const
{
    const Dims rows = m_state->batches.rowsOf(m_state->steps);
    const DimsRef share = replica < 0 ? DimsRef(rows) : rowsOfPart(rows, replica, m_state->replicas.totalCount());
    Project project = withBatch(withWeights(m_state->project, weights()), m_state->batches.take(share));
    project.options.seed = m_state->seedOf(std::max(replica, 0));
    // The criterion is part of this graph.
    TrainingState state = m_state->savedState();
    state.options.criterion = TrainingOptions::Criterion::None;
    state.options.target.clear();
    project.training = std::make_shared<TrainingState>(std::move(state));
    return project;
}

} // namespace backstep
