#pragma once

#include "core/diagnosis/comparison/Models.h"

#include <array>

namespace backstep {

/// An output, or the gradient of an input, on which two models disagree.
struct Mismatch {
    Difference difference;
    Pass pass = Pass::Forward;
    /// In each model.
    std::array<const Value*, 2> values{};
    double error = 0;
};

/// Pairs the inner values of the models by their contents. Gives `comparison` the place where a mismatch begins, and
/// with `listsAll` the error along the first model.
void findParting(const std::array<ComparedModel, 2>& models, const std::optional<Mismatch>& mismatch,
                 Tolerance tolerance, bool listsAll, Comparison& comparison);

/// For the one of two models that fails, with this message.
Difference describeStop(const std::array<ComparedModel, 2>& models, int side, const std::string& message);

} // namespace backstep
