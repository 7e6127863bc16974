#include "app/commands/CheckpointFiles.h"
#include "app/commands/Command.h"
#include "app/commands/StopSignals.h"
#include "app/commands/TrainingFlags.h"
#include "app/commands/Workload.h"
#include "app/common/Devices.h"
#include "app/output/TrainingLog.h"
#include "core/base/Files.h"
#include "core/diagnosis/DataRows.h"
#include "core/formats/arrays/Arrays.h"
#include "core/project/FloatMode.h"
#include "core/project/file/ProjectFile.h"
#include "core/train/DataRefusal.h"
#include "core/train/Digests.h"
#include "core/train/Floats.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <chrono>
#include <limits>
#include <ranges>

namespace backstep {
namespace {

/// As a shell reports a process that Ctrl-C has ended.

/// Nothing can be saved when the system kills the process, so a long run saves this often unasked.
constexpr std::chrono::minutes checkpointInterval(10);

std::string_view remedyFor(const DataRefusal& refusal)
{
    switch (refusal.kind()) {
    case DataRefusal::Kind::Missing: return "Give it again with --data";
    case DataRefusal::Kind::Different: return "To go on with it all the same, give --new-data";
    case DataRefusal::Kind::OnlyExamples: break;
    }
    return "Give --data, or --example-inputs to train on that one batch";
}

Trainer trainerFor(Trainer::Setup setup)
{
    try {
        return Trainer(std::move(setup));
    } catch (const DataRefusal& refusal) {
        fail("{}. {}", refusal.what(), remedyFor(refusal));
    }
}

std::string listKeyPaths(const std::vector<std::string>& keyPaths)
{
    constexpr std::size_t shown = 24;
    const std::string list =
        fmt::format("{}", fmt::join(std::span(keyPaths).first(std::min(shown, keyPaths.size())), ", "));
    return keyPaths.size() > shown ? fmt::format("{} and {} more", list, keyPaths.size() - shown) : list;
}

class TrainCommand : public Command {
public:
    void declare(Options options) override
    {
        m_model.declare(options);
        options.text("--data", "FILE", m_data, "Rows to train on, by input: .npz, .safetensors, .csv or .tsv");
        options.flag("--example-inputs", m_allowsExamples,
                     "With no data, train on the inputs that MODEL was exported with");
        options.count("--steps", m_steps, 0, "Stop when this many have been made, those before a resume included");
        options.count("--epochs", m_epochs, 0, "The same in passes over the data (default 1, or with no data 1,000)");
        m_flags.declare(options);
        options.count("--replicas", m_replicas, 1, "Split each batch among this many");
        options.text("--devices", "LIST", m_devices,
                     "For the replicas, in turn: vulkan:0,vulkan:1 (default: --device)");
        options.text("--out", "FILE", m_out, "Write a checkpoint (.backstep), or the parameters (.npz, .safetensors)");
        options.count("--checkpoint-every", m_checkpointEvery, 1, "Also write the checkpoint after every N steps");
        options.optionalText("--resume", "[FILE]", m_resume,
                             "Go on from a checkpoint: FILE, MODEL itself, or the last one written");
        options.flag("--new-data", m_allowsNewData, "Resume although the data is not the checkpoint's");
        options.flag("--overwrite", m_mayOverwrite, "Replace the checkpoint of an earlier run");
        options.text("--log", "FILE", m_log, "Write the loss and the gradient norms of each step as CSV");
    }

    int run(const Console& console) override
    {
        const std::unique_ptr<Cluster> cluster = joinMpiJob();
        m_isWriter = !cluster || cluster->rank() == 0;
        m_files.emplace(m_model.model, m_out, m_mayOverwrite);
        try {
            Trainer trainer = trainerFor(setUp(cluster.get()));
            return train(trainer, console);
        } catch (const SharedFailure& failure) {
            Console(console.isJson() && m_isWriter).error(failure.what());
        } catch (const std::exception& error) {
            if (!cluster)
                throw;
            Console(console.isJson() && m_isWriter).error(fmt::format("rank {}: {}", cluster->rank(), error.what()));
            std::fflush(stdout);
            cluster->abort(exit_status::Failure);
        }
        return exit_status::Failure;
    }

private:
    /// The project, and the state that training begins in.
    Trainer::Setup openForTraining()
    {
        Trainer::Setup setup{openProject(m_model.model, m_model.method)};
        Console::noteModel(*setup.project.graph);
        noticeDepartureOf(setup.project);
        if (m_resume) {
            setup.project = m_files->openToResume(*m_resume, setup.project);
            setup.state = *setup.project.training;
            notice(fmt::format("resuming from {} after step {}", m_files->resumedFile(), setup.state.steps));
            if (!setup.state.model && m_files->resumedFile() != m_model.model)
                notice(
                    "the checkpoint does not record its model, so only the parameters' names and shapes are checked, "
                    "and its own graph is trained");
        } else {
            setup.state.model = digestOfModel(*setup.project.graph);
        }
        if (m_isWriter && (m_files->isOutACheckpoint() || m_checkpointEvery > 0))
            m_files->requireFree();
        m_model.applyTo(setup.project);
        return setup;
    }

    std::vector<std::shared_ptr<Device>> openDevices(Project& project, const Cluster* cluster) const
    {
        std::vector<std::string> names;
        const std::string list = m_devices.empty() ? RunTarget::parseSaved(project.device).device : m_devices;
        for (const auto name : std::views::split(list, ','))
            names.emplace_back(name.begin(), name.end());
        adoptFloatMode(names, project);
        constexpr std::int64_t mostReplicas = 1024;
        const std::int64_t count = m_replicas > 0 ? m_replicas : cluster ? 1 : std::ssize(names);
        if (count > mostReplicas || names.empty())
            fail("there can be 1 to {} replicas, each with a device", mostReplicas);
        std::map<std::string, std::shared_ptr<Device>> opened;
        std::vector<std::shared_ptr<Device>> devices;
        for (std::int64_t local = 0; local < count; ++local) {
            const std::string& name = names[(local + (cluster ? cluster->rank() * count : 0)) % names.size()];
            std::shared_ptr<Device>& device = opened[name];
            devices.push_back(device = device ? device : openDevice(name));
        }
        return devices;
    }

    Trainer::Setup setUp(Cluster* cluster)
    {
        if (!m_out.empty() && !m_files->isOutACheckpoint())
            requireArrayFile(m_out);
        if (m_isWriter) {
            requireFolderOf(m_out);
            requireFolderOf(m_log);
        }
        if (!m_model.gradientPatterns.empty())
            fail("train takes --freeze and --unfreeze, not --wrt");
        Trainer::Setup setup = openForTraining();
        InputRequest request = m_model.inputsFor(setup.project);
        request.isPartial = !m_data.empty();
        ResolvedInputs given = givenInputs(setup.project, request);
        for (const std::string& line : given.notices)
            notice(line);
        for (const auto& [name, tensor] : given.tensors) {
            if (const Tensor* saved = findTensor(setup.project.inputs, name);
                !saved || saved->buffer() != tensor.buffer())
                setup.givenNames.push_back(name);
        }
        setup.project.inputs = std::move(given.tensors);
        if (m_resume) {
            if (m_model.hasSeed)
                setup.state.seed.reset();
            // The checkpoint's weights have moved on from any that the command line gives.
            std::erase_if(setup.project.inputs, [&](const NamedTensor& input) {
                return setup.project.graph->findValue(input.name)->isParameter();
            });
        }
        setup.state.options = m_flags.appliedTo(setup.state.options);
        setup.dataFile = m_data;
        setup.allowsNewData = m_allowsNewData;
        setup.allowsExamples = m_allowsExamples;
        setup.cluster = cluster;
        setup.devices = openDevices(setup.project, cluster);
        return setup;
    }

    std::int64_t endStep(const Trainer& trainer) const
    {
        constexpr std::int64_t stepsWithoutData = 1000;
        constexpr std::int64_t endless = std::numeric_limits<std::int64_t>::max();
        if (m_steps < 0 && m_epochs < 0)
            return m_data.empty() ? stepsWithoutData : trainer.stepsPerEpoch();
        const bool countsEpochs = m_epochs >= 0 && m_epochs < endless / trainer.stepsPerEpoch();
        return std::min(m_steps < 0 ? endless : m_steps, countsEpochs ? m_epochs * trainer.stepsPerEpoch() : endless);
    }

    void notice(const std::string& line) const
    {
        if (m_isWriter)
            Console::notice(line);
    }

    void announce(const Trainer& trainer) const
    {
        for (const std::string& line : trainer.notices())
            notice(line);
        std::vector<std::string> frozen = trainer.parameters().keyPaths(Tree::Depth::Recursive, {Tree::Kind::Tensor});
        const std::vector<std::string> updated = trainer.updated();
        std::erase_if(frozen, [&](const std::string& path) {
            return std::ranges::count(trainer.trained(), path) + std::ranges::count(updated, path) > 0;
        });
        notice("training " + listKeyPaths(trainer.trained()));
        if (!updated.empty())
            notice("the forward pass updates " + listKeyPaths(updated));
        if (!frozen.empty())
            notice("frozen: " + listKeyPaths(frozen));
        if (m_out.empty() && m_checkpointEvery == 0)
            notice("without --out, the trained parameters will not be saved");
    }

    std::string checkpointLine() const
    {
        return fmt::format("The checkpoint is {}; --resume goes on from it.", m_files->path().string());
    }

    /// If `work` fails, writes the checkpoint, and the error says so.
    void keepingProgress(Trainer& trainer, const std::function<void()>& work)
    {
        const auto keep = [&](std::string message) {
            if (!m_isWriter)
                return message;
            try {
                trainer.salvage();
                const Project checkpoint = trainer.checkpoint();
                m_files->save(checkpoint);
                return fmt::format("{}\nStopped after {} steps. {}", message, checkpoint.training->steps,
                                   checkpointLine());
            } catch (const std::exception& error) {
                return fmt::format("{}\nThen, in saving a checkpoint: {}", message, error.what());
            }
        };
        try {
            work();
        } catch (const SavingFailure&) {
            throw;
        } catch (const SharedFailure& failure) {
            throw SharedFailure(keep(failure.what()));
        } catch (const std::bad_alloc&) {
            throw Error(keep("out of memory"));
        } catch (const std::exception& error) {
            throw Error(keep(error.what()));
        }
    }

    /// Gives the last report, if a step was made.
    std::optional<StepReport> makeSteps(Trainer& trainer, std::optional<TrainingLog>& log, std::vector<double>* losses)
    {
        using Clock = std::chrono::steady_clock;
        const std::int64_t end = endStep(trainer);
        ProgressBar progress(trainer.stepsMade(), end);
        Clock::time_point lastSaved = Clock::now();
        std::optional<StepReport> report;
        while (trainer.stepsMade() < end && !(report && (report->badReplica || report->isLast))) {
            report = trainer.step({log.has_value(), isAskedToStop()});
            if (losses)
                losses->push_back(report->loss);
            if (log)
                log->add(*report);
            if (m_isWriter && progress.show(*report) && log)
                log->flush();
            const bool isDue = m_checkpointEvery > 0 ? trainer.stepsMade() % m_checkpointEvery == 0
                                                     : Clock::now() - lastSaved > checkpointInterval;
            if (m_isWriter && isDue && !report->badReplica) {
                // After a kill, the log must reach as far as the checkpoint.
                if (log)
                    log->flush();
                m_files->save(trainer.checkpoint());
                lastSaved = Clock::now();
            }
        }
        if (log)
            log->flush();
        return report;
    }

    int train(Trainer& trainer, const Console& console)
    {
        if (m_isWriter)
            requireWritable({{m_out, m_files->isOutACheckpoint() ? Content::Project : Content::Parameters}, {m_log}});
        catchStopSignals();
        announce(trainer);
        std::optional<TrainingLog> log;
        if (m_isWriter && !m_log.empty())
            log.emplace(m_log, trainer);
        std::vector<double> losses;
        std::optional<StepReport> last;
        keepingProgress(trainer, [&] { last = makeSteps(trainer, log, console.isJson() ? &losses : nullptr); });
        const bool isBad = last && last->badReplica;
        const bool isInterrupted = !isBad && trainer.stepsMade() < endStep(trainer);
        const int status = isBad           ? exit_status::Finding
                           : isInterrupted ? exit_status::Interrupted
                                           : exit_status::Success;
        if (!m_isWriter)
            return status;

        Json json{{"losses", Json::array()},
                  {"first_step", trainer.stepsMade() - std::ssize(losses) + (isBad ? 1 : 0)},
                  {"steps", trainer.stepsMade()},
                  {"trained", trainer.trained()},
                  {"stopped", isBad           ? "nonfinite"
                              : isInterrupted ? "interrupted"
                                              : "done"}};
        std::ranges::transform(losses, std::back_inserter(json["losses"]), numberToJson);
        StyledText text;
        if (isBad) {
            reportBadStep(trainer, *last, json, text);
        } else {
            text.add(fmt::format("{} after {} steps", isInterrupted ? "Interrupted" : "Done", trainer.stepsMade()),
                     TextStyle::Heading);
            text.add(last ? fmt::format(", with a loss of {:.6g}.\n", last->loss) : ".\n");
            keepingProgress(trainer, [&] { writeResult(trainer, isInterrupted, json, text); });
        }
        if (console.isJson())
            Console::printJson(json);
        else
            Console::print(text);
        return status;
    }

    void writeResult(const Trainer& trainer, bool isInterrupted, Json& json, StyledText& text)
    {
        if (isInterrupted || m_files->isOutACheckpoint()) {
            m_files->save(trainer.checkpoint());
            json["checkpoint"] = m_files->path().string();
            text.add(checkpointLine() + "\n");
        } else if (!m_out.empty()) {
            writeArrays(m_out, trainer.weights(), Content::Parameters);
            text.add(fmt::format("The parameters are in {}.\n", m_out));
        } else {
            text.add("Nothing is saved without --out.\n", TextStyle::Muted);
        }
    }

    void reportBadStep(const Trainer& trainer, const StepReport& report, Json& json, StyledText& text)
    {
        m_files->save(trainer.checkpoint());
        Project project = trainer.nextStep();
        const std::string where = trainer.nameOfReplica(*report.badReplica);
        const std::filesystem::path file = m_files->beside("bad-step");
        saveProject(project, file);

        const RunTarget target = RunTarget::parseSaved(project.device);
        const ConvertedModel model = convertFloats(project.graph, project.inputs, target.floats);
        Session session(model.graph, model.inputs, openDevice(target.device), project.options);
        setDataRows(session, dataRowsOf(project, project.inputs));
        const Diagnosis diagnosis = diagnose(session);
        const bool isReproduced = std::ranges::count(diagnosis.findings, Finding::Kind::NonFinite, &Finding::kind) > 0;
        json["bad_step"] = {{"step", report.step},
                            {"replica", *report.badReplica},
                            {"project", file.string()},
                            {"reproduced", isReproduced}};
        json["checkpoint"] = m_files->path().string();
        json.update(toJson(*project.graph, diagnosis));
        const std::string headline =
            fmt::format("Stopped before the update of step {}: the {} is not finite{}", report.step,
                        std::isfinite(report.loss) ? "gradient" : "loss", where.empty() ? "" : " in " + where);
        if (!where.empty())
            Console::notice(headline);
        text.add(headline + ".\n\n", TextStyle::Problem).add(toText(*project.graph, diagnosis));
        if (!isReproduced)
            text.add(
                "\nReplayed exactly, the step is finite: it overflows only in the order in which training adds.\n");
        text.add(fmt::format("\nThat step's weights and batch: backstep open {}\nTraining up to it: --resume {}\n",
                             file.string(), m_files->path().string()));
    }

    ModelOptions m_model;
    TrainingFlags m_flags;
    std::string m_data;
    std::int64_t m_steps = -1;
    std::int64_t m_epochs = -1;
    std::int64_t m_replicas = 0;
    std::string m_devices;
    std::string m_out;
    std::int64_t m_checkpointEvery = 0;
    std::optional<std::string> m_resume;
    std::string m_log;
    bool m_allowsExamples = false;
    bool m_allowsNewData = false;
    bool m_mayOverwrite = false;
    std::optional<CheckpointFiles> m_files;
    /// Of the ranks of a job, only the first writes.
    bool m_isWriter = true;
};

} // namespace

std::unique_ptr<Command> createTrainCommand()
{
    return std::make_unique<TrainCommand>();
}

} // namespace backstep
