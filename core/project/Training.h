#pragma once

#include "core/tensor/Tensor.h"

#include <array>

namespace backstep {

struct TrainingOptions {
    enum class Optimizer : std::uint8_t { Sgd, Adam, AdamW };
    enum class Criterion : std::uint8_t { None, MeanSquaredError, CrossEntropy };

    /// As the command line and project files spell them, in the order of the enumerators.
    static constexpr std::array<std::string_view, 3> optimizerNames{"sgd", "adam", "adamw"};
    static constexpr std::array<std::string_view, 3> criterionNames{"none", "mse", "cross-entropy"};

    Optimizer optimizer = Optimizer::Adam;
    double rate = 1e-3;
    /// Of SGD.
    double momentum = 0;
    std::optional<double> weightDecay;
    /// The gradients are scaled down to this norm, all of them together.
    std::optional<double> clipNorm;
    /// Over all replicas.
    std::int64_t batchSize = 32;
    bool shuffles = true;
    /// Globs over key paths. Freezing wins.
    std::vector<std::string> frozen;
    std::vector<std::string> unfrozen;
    /// Compares the model's output with the data's array `target`.
    Criterion criterion = Criterion::None;
    std::string target;

    double weightDecayOrDefault() const { return weightDecay.value_or(optimizer == Optimizer::AdamW ? 0.01 : 0); }

    /// Whatever the letter case. They fail with the names that there are.
    static Optimizer optimizerNamed(std::string_view name);
    static Criterion criterionNamed(std::string_view name);
    /// Fails on a number or a combination that makes no sense.
    void requireValid() const;
};

/// All that it takes, beside the weights and the data, to go on as if training had never stopped.
struct TrainingState {
    TrainingOptions options;
    /// How many have been made.
    std::int64_t steps = 0;
    /// That of the first step. By default the project's, which a project of one step has replaced with that step's.
    std::optional<std::uint64_t> seed;
    /// The optimiser's, as "KEY.PATH.exp_avg". On the host.
    NamedTensors optimizerState;
};

} // namespace backstep
