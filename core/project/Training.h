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
    static constexpr std::int64_t usualBatchSize = 32;

    Optimizer optimizer = Optimizer::Adam;
    double rate = 1e-3;
    /// Of SGD.
    double momentum = 0;
    std::optional<double> weightDecay;
    /// The gradients are scaled down to this norm, all of them together.
    std::optional<double> clipNorm;
    /// Over all replicas. By default the number of rows that the model declares, or else `usualBatchSize`.
    std::optional<std::int64_t> batchSize;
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

struct ArrayDigest {
    std::string name;
    /// "f32[64,3]"
    std::string type;
    std::uint32_t checksum = 0;

    bool operator==(const ArrayDigest&) const = default;
};

/// The inputs of a single step that were cut from the data.
struct BatchOrigin {
    /// For each row of the batch, its row in the data.
    Dims rows;
    /// What the inputs were, since the user may give the project others.
    std::vector<ArrayDigest> arrays;
};

/// Checksums of a model's nodes, and of its parameters.
struct ModelDigest {
    std::uint32_t graph = 0;
    std::uint32_t weights = 0;

    bool operator==(const ModelDigest&) const = default;
};

/// All that it takes, beside the weights and the data, to go on as if training had never stopped.
struct TrainingState {
    TrainingOptions options;
    /// How many have been made.
    std::int64_t steps = 0;
    /// The seed that training began with, by default the project's. A project that holds a single step has that
    /// step's seed in its options, so the first one is kept here.
    std::optional<std::uint64_t> seed;
    /// The optimiser's, as "KEY.PATH.exp_avg". On the host.
    NamedTensors optimizerState;
    /// What training began with. The checkpoints of format 1 have neither.
    std::optional<ModelDigest> model;
    std::optional<std::vector<ArrayDigest>> data;
    /// The next step has failed, or was not finite. The user may then mend the data.
    bool isAtFault = false;
    /// Of a project that holds a single step.
    std::optional<BatchOrigin> batch{};
};

} // namespace backstep
