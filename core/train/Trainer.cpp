#include "core/train/Trainer.h"

#include "core/train/Batches.h"
#include "core/train/Buffers.h"
#include "core/train/Criterion.h"
#include "core/train/Data.h"
#include "core/train/Digests.h"
#include "core/train/Floats.h"
#include "core/train/Optimizer.h"
#include "core/train/Parameters.h"
#include "core/train/Recordings.h"
#include "core/train/ReplicaGroup.h"

#include <chrono>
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

/// A checkpoint of format 1 has the batch size that was the default, even where the model declares another.
Batches::Options batchOptionsOf(const TrainingState& state, std::uint64_t seed)
{
    const bool mayBeDefault =
        state.steps > 0 && !state.data && state.options.batchSize == TrainingOptions::usualBatchSize;
    return {mayBeDefault ? std::nullopt : state.options.batchSize, state.options.shuffles, seed};
}

TrainingOptions validated(TrainingOptions options)
{
    options.requireValid();
    return options;
}

} // namespace

class Trainer::State {
public:
    /// All that training changes, on the host.
    struct HostState {
        TrainingState state;
        /// Every parameter.
        NamedTensors weights;
    };

    explicit State(Setup setup)
        : original(withWeightsInTrainedType(std::move(setup.project))),
          options(validated(setup.state.options)),
          steps(setup.state.steps),
          seed(setup.state.seed.value_or(original.options.seed)),
          project(withCriterion(withRecordingMadeTrainable(original), options)),
          batches(setup.dataFile.empty() ? setup.data : readTrainingData(setup.dataFile, project, notices),
                  *project.graph, batchOptionsOf(setup.state, seed), notices),
          replicas(std::make_shared<Replicas>(std::move(setup.devices), setup.cluster)),
          parameters(parameterTreeOf(project, options)),
          weights(parameters.selected({.onlyWritable = true}).copiedTo(home(), home())),
          trained(weights.keyPaths(Tree::Depth::Recursive, {Tree::Kind::Tensor})),
          optimizer(options, weights, setup.state.optimizerState, home()),
          buffers(project, options, notices),
          m_model(setup.state.model),
          m_data(digestOfData(batches.arrays()))
    {
        if (trained.empty())
            fail("there is nothing to train: the model has no parameter that is not frozen");
        if (setup.state.steps > 0 && !setup.allowsNewData)
            requireSameData(setup.state, m_data, notices);
        if (!options.target.empty() && !batches.has(options.target) && !findTensor(project.inputs, options.target))
            fail("the data has no array {} to be the target", options.target);
        if (replicas->totalCount() > 1 && !batches.hasData())
            fail("replicas share out the rows of a batch, so they need --data");
        requireEveryInput(setup);
        if (batches.hasData())
            options.batchSize = batches.size();
        for (const auto& [name, tensor] : buffers.contents()) {
            if (isTrained(name) && isHalf(tensor.dtype()))
                fail("the forward pass writes to {}, and training such a parameter in half precision is not supported",
                     name);
        }
        project.options.withRespectTo = trained;
        const NamedTensors constants = resolveConstants();
        NamedTensors samples = batches.take(batches.rowsOf(steps));
        samples.insert(samples.end(), constants.begin(), constants.end());
        const auto program = std::make_shared<const Program>(
            graphInFloatMode(project, buffers.graph(), samples, notices), project.options);
        m_group.emplace(replicas, program, project.options, constants, buffers.outputs());
        m_differences.reserve(trained.size());
        for (std::size_t index = 0; index < trained.size(); ++index)
            m_differences.emplace_back(
                home(), [](prim::Trace&, const std::vector<prim::Expr>& x) { return std::vector{x[0] - x[1]}; });
        if (const auto notice =
                m_group->describeUnsplitWork(weights.named(), batches.take(batches.rowsOf(steps)), seedOf(steps)))
            notices.push_back(*notice);
    }

    Device& home() const { return replicas->device(); }
    std::uint64_t seedOf(std::int64_t number) const { return derivedSeed(seed, 1, number); }

    bool isTrained(const std::string& name) const { return std::ranges::count(trained, name) > 0; }

    HostState onHost() const { return m_isSalvaged ? *m_backup : download(); }

    void salvage()
    {
        try {
            m_backup = download();
        } catch (const Error&) {
            if (!m_backup)
                throw;
        }
        m_isSalvaged = true;
    }

    StepReport step(Wishes wishes)
    {
        m_isAtFault = false;
        try {
            backUpIfDue();
            StepReport report = makeStep(wishes);
            m_isAtFault = report.badReplica.has_value();
            return report;
        } catch (...) {
            m_isAtFault = true;
            throw;
        }
    }

    StepReport makeStep(Wishes wishes)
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
            report.badReplica = m_group->findBadReplica(weights.named(), batch, seedOf(steps));
            return report;
        }

        constexpr double clippingEpsilon = 1e-6;
        const double scale =
            options.clipNorm ? std::min(1.0, *options.clipNorm / (report.gradientNorm + clippingEpsilon)) : 1;
        const std::vector<Tensor> before = weights.tensors();
        NamedTensors written = buffers.next(result.fetched);
        Tree next = weightsAfterWrites(written);
        optimizer.update(next, result.gradients, scale / project.options.lossScale, options.rate);
        weights = std::move(next);
        buffers.assign(std::move(written));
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
    Buffers buffers;

private:
    using Clock = std::chrono::steady_clock;

    void requireEveryInput(const Setup& setup) const
    {
        if (!batches.hasData()) {
            if (!setup.allowsExamples && (setup.state.steps == 0 || setup.allowsNewData))
                requireNoExamples(project);
            return;
        }
        // What earlier steps had beside their data was accepted then.
        std::vector<std::string> constants = setup.givenNames;
        for (const NamedTensor& input : project.inputs) {
            if (setup.state.data && !setup.state.data->empty() &&
                std::ranges::count(*setup.state.data, input.name, &ArrayDigest::name) == 0)
                constants.push_back(input.name);
        }
        requireWholeBatches(project, batches.arrays(), constants, setup.dataFile.empty() ? "the data" : setup.dataFile);
    }

    HostState download() const
    {
        const Tree current = weights.copiedTo(home().host(), home());
        NamedTensors all = parameters.named();
        for (auto& [name, tensor] : all) {
            if (isTrained(name))
                tensor = current.at(name).tensor();
            else if (const Tensor* written = findTensor(buffers.contents(), name))
                tensor = *written;
        }
        return {{options, steps, seed, optimizer.savedState(), m_model, m_data, m_isAtFault}, std::move(all)};
    }

    /// A device that is lost takes the weights with it, so they are copied to the host in a hundredth of the time.
    void backUpIfDue()
    {
        if (&home() == &home().host() || Clock::now() < m_nextBackup)
            return;
        home().finish();
        const Clock::time_point finished = Clock::now();
        m_backup = download();
        constexpr int trainingPerBackup = 100;
        m_nextBackup = Clock::now() + (Clock::now() - finished) * trainingPerBackup;
    }

    /// As in PyTorch, the optimiser starts from what the forward pass has left in a weight.
    Tree weightsAfterWrites(const NamedTensors& written) const
    {
        std::vector<Tensor> tensors = weights.tensors();
        for (const auto& [name, tensor] : written) {
            if (const auto found = std::ranges::find(trained, name); found != trained.end())
                tensors[found - trained.begin()] = home().upload(tensor);
        }
        return weights.rebuilt(tensors);
    }

    NamedTensors resolveConstants()
    {
        const NamedTensors batch = batches.take(batches.rowsOf(steps));
        ResolvedInputs resolved = resolveInputs(withBatch(project, batch), {.seed = seed});
        notices.insert(notices.end(), resolved.notices.begin(), resolved.notices.end());
        std::erase_if(resolved.tensors,
                      [&](const NamedTensor& input) { return findTensor(batch, input.name) || isTrained(input.name); });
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
            m_group->replaceConstants(buffers.contents());
            return m_group->run(weights.named(), batch, seedOf(steps));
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

    std::optional<ModelDigest> m_model;
    std::vector<ArrayDigest> m_data;
    bool m_isAtFault = false;
    bool m_isSalvaged = false;
    std::optional<HostState> m_backup;
    Clock::time_point m_nextBackup;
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

std::vector<std::string> Trainer::updated() const
{
    std::vector<std::string> names;
    std::ranges::transform(m_state->buffers.contents(), std::back_inserter(names), &NamedTensor::name);
    return names;
}

const std::vector<std::string>& Trainer::notices() const
{
    return m_state->notices;
}

std::string Trainer::nameOfReplica(int replica) const
{
    return replica < 0 ? "" : m_state->replicas->nameOf(replica);
}

void Trainer::salvage()
{
    m_state->salvage();
}

NamedTensors Trainer::weights() const
{
    return m_state->onHost().weights;
}

Project Trainer::checkpoint() const
{
    State::HostState now = m_state->onHost();
    Project project = withWeights(m_state->original, now.weights);
    project.training = std::make_shared<TrainingState>(std::move(now.state));
    return project;
}

Project Trainer::nextStep() const
{
    auto [state, current] = m_state->onHost();
    const Dims rows = m_state->batches.rowsOf(state.steps);
    const NamedTensors batch = m_state->batches.take(rows);
    Project project = withBatch(withWeights(m_state->project, current), batch);
    if (!batch.empty())
        state.batch = {rows, digestOfData(batch)};
    project.options.seed = m_state->seedOf(state.steps);
    // The criterion is part of this graph.
    state.options.criterion = TrainingOptions::Criterion::None;
    state.options.target.clear();
    project.training = std::make_shared<TrainingState>(std::move(state));
    return project;
}

} // namespace backstep
