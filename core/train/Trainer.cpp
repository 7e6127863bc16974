#include "core/train/Trainer.h"

#include "core/train/Batches.h"
#include "core/train/Criterion.h"
#include "core/train/Data.h"
#include "core/train/Optimizer.h"
#include "core/train/Parameters.h"
#include "core/train/ReplicaGroup.h"

#include <cmath>

namespace backstep {
namespace {

Project withBatch(Project project, const NamedTensors& batch)
{
    const std::shared_ptr<Graph> graph = project.graph->clone();
    for (const auto& [name, rows] : batch) {
        // A short batch need not have the declared number of rows.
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
          replicas(std::make_shared<Replicas>(std::move(setup.devices), setup.cluster)),
          parameters(parameterTreeOf(project, options)),
          weights(parameters.selected({.onlyWritable = true}).copiedTo(home(), home())),
          trained(weights.keyPaths(Tree::Depth::Recursive, {Tree::Kind::Tensor})),
          optimizer(options, weights, setup.state.optimizerState, home())
    {
        if (trained.empty())
            fail("there is nothing to train: the model has no parameter that is not frozen");
        if (!options.target.empty() && !batches.has(options.target) && !findTensor(project.inputs, options.target))
            fail("the data has no array {} to be the target", options.target);
        if (replicas->totalCount() > 1 && !batches.hasData())
            fail("replicas share out the rows of a batch, so they need --data");
        project.options.withRespectTo = trained;
        const NamedTensors constants = resolveConstants();
        const auto program = std::make_shared<const Program>(project.graph, project.options);
        m_group.emplace(replicas, program, project.options, constants);
        m_differences.reserve(trained.size());
        for (std::size_t index = 0; index < trained.size(); ++index)
            m_differences.emplace_back(
                home(), [](prim::Trace&, const std::vector<prim::Expr>& x) { return std::vector{x[0] - x[1]}; });
        if (const auto notice =
                m_group->describeUnsplitWork(weights.named(), batches.take(batches.rowsOf(steps)), seedOfStep()))
            notices.push_back(*notice);
    }

    Device& home() const { return replicas->device(); }
    std::uint64_t seedOfStep() const { return derivedSeed(seed, 1, steps); }

    TrainingState savedState() const { return {options, steps, seed, optimizer.savedState()}; }

    StepReport step(Wishes wishes)
    {
        StepReport report{.step = steps, .isLast = replicas->anyRank(wishes.isLast)};
        const NamedTensors batch = batches.take(batches.rowsOf(steps));
        Replica::Result result = differentiate(batch);
        report.loss = result.loss;
        auto summary = result.summaries.begin();
        for (const Tensor& gradient : result.gradients) {
            const std::optional<double> norm =
                gradient.defined() ? std::optional((summary++)->fullNorm() / project.options.lossScale) : std::nullopt;
            report.parameters.push_back({norm});
            report.gradientNorm =
                std::isnan(norm.value_or(0)) ? *norm : std::hypot(report.gradientNorm, norm.value_or(0));
        }
        if (replicas->anyRank(!result.isFinite())) {
            report.badReplica = m_group->findBadReplica(weights.named(), batch, seedOfStep());
            return report;
        }

        constexpr double clippingEpsilon = 1e-6;
        const double scale =
            options.clipNorm ? std::min(1.0, *options.clipNorm / (report.gradientNorm + clippingEpsilon)) : 1;
        const std::vector<Tensor> before = weights.tensors();
        optimizer.update(weights, result.gradients, scale / project.options.lossScale, options.rate);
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
    std::shared_ptr<Replicas> replicas;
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

    Replica::Result differentiate(const NamedTensors& batch)
    {
        try {
            return m_group->run(weights.named(), batch, seedOfStep());
        } catch (const Error& error) {
            throw SharedFailure(fmt::format("step {}: {}", steps, error.what()));
        }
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

    std::optional<ReplicaGroup> m_group;
    std::vector<JitFunction> m_differences;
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
    return replica < 0 ? "" : m_state->replicas->nameOf(replica);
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

Project Trainer::nextStep(int /*replica*/) const
{
    const Dims rows = m_state->batches.rowsOf(m_state->steps);
    Project project = withBatch(withWeights(m_state->project, weights()), m_state->batches.take(rows));
    project.options.seed = m_state->seedOfStep();
    // The criterion is part of this graph.
    TrainingState state = m_state->savedState();
    state.options.criterion = TrainingOptions::Criterion::None;
    state.options.target.clear();
    project.training = std::make_shared<TrainingState>(std::move(state));
    return project;
}

} // namespace backstep
