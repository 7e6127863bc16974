#pragma once

#include "core/base/Error.h"
#include "core/project/Project.h"
#include "core/project/Training.h"
#include "core/train/Cluster.h"
#include "core/train/Tree.h"

namespace backstep {

struct StepReport {
    struct Parameter {
        /// Before clipping. Empty where no gradient arrived.
        std::optional<double> gradientNorm;
        /// The norm of the change over that of the weight before it, if it was asked for.
        std::optional<double> updateRatio;
    };

    /// From 0.
    std::int64_t step = 0;
    double loss = 0;
    /// Of all gradients together, before clipping.
    double gradientNorm = 0;
    /// In the order of `Trainer::trained`.
    std::vector<Parameter> parameters;
    /// Set if the loss or a gradient is not finite: the replica in whose rows that begins, or -1 if it begins in what
    /// several share. The step has then changed nothing.
    std::optional<int> badReplica;
    /// Whether any rank asked to stop after this step.
    bool isLast = false;
};

/// A step failed in some rank, and every rank has learnt of it.
class SharedFailure : public Error {
public:
    using Error::Error;
};

/// Trains a project's parameters, a step at a time.
class Trainer {
public:
    struct Setup {
        /// Its inputs are those that are the same on every step.
        Project project;
        /// To begin afresh, only the options.
        TrainingState state;
        /// Arrays by input, cut into batches. With none, every step sees the project's inputs.
        NamedTensors data;
        /// One for each replica of this process.
        std::vector<std::shared_ptr<Device>> devices;
        Cluster* cluster = nullptr;
        /// Read in place of `data`, if it is given: arrays, or a table.
        std::string dataFile;
        /// The inputs that the user has just given. Unlike others of the project, they are no part of a saved batch.
        std::vector<std::string> givenNames;
        /// Whether the data may differ from what `state` was trained on.
        bool allowsNewData = false;
        /// Whether, with no data, the examples that the model was exported with may be trained on.
        bool allowsExamples = false;
    };

    struct Wishes {
        bool measuresUpdates = false;
        bool isLast = false;
    };

    explicit Trainer(Setup setup);
    ~Trainer();

    /// If the step fails, the weights and the optimiser stay as they were.
    StepReport step(Wishes wishes);
    /// Takes effect with the next step.
    void setRate(double rate);

    std::int64_t stepsMade() const;
    std::int64_t stepsPerEpoch() const;
    /// All of them, with the frozen ones read-only, as they were given.
    const Tree& parameters() const;
    /// The key paths of those that the optimiser changes.
    const std::vector<std::string>& trained() const;
    /// Those that the forward pass writes, such as running statistics.
    std::vector<std::string> updated() const;
    const std::vector<std::string>& notices() const;
    std::string nameOfReplica(int replica) const;

    /// After any failure, readies the functions below; no step may follow. If the device is lost, they then give the
    /// state that was last copied from it.
    void salvage();

    /// Every parameter as it is now, on the host.
    NamedTensors weights() const;
    /// The project with these weights and the `TrainingState`.
    Project checkpoint() const;
    /// A project whose run is the next step. Training can go on from it too.
    Project nextStep() const;

private:
    class State;
    std::unique_ptr<State> m_state;
};

} // namespace backstep
