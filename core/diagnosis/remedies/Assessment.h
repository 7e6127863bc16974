#pragma once

#include "core/diagnosis/reference/Results.h"
#include "core/tensor/Summary.h"

namespace backstep {

/// The results of a run, each with its summary.
struct Summarized {
    Results results;
    std::vector<Summary> summaries;

    std::int64_t countNonFinite() const;
    /// Without the gradients.
    Summarized outputs() const;
};

/// How the results of an edited model stand beside the model's own, and beside those in float64.
struct Assessment {
    /// A result is missing, has a new NaN or Inf, or is further from float64 than it was.
    bool isHarmful = false;
    /// Every result is finite, and agrees with float64 wherever that is finite.
    bool isRight = true;
    /// A gradient has turned to all zeros, which may be a new fault.
    bool hasNewZeros = false;
    /// The largest relative error.
    double error = 0;
};

/// The three have the same results in the same order, unless the edit has lost one. `narrowest` is the float type with
/// the fewest digits in the model, which sets how near to float64 it can come.
Assessment assess(const Summarized& edited, const Summarized& own, const Results& reference, DType narrowest);

} // namespace backstep
