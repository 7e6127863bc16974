#pragma once

#include "core/runtime/machine/Machine.h"

namespace backstep {

/// An output of a run, or the gradient of one of its inputs.
struct Result {
    std::string name;
    /// Backward for a gradient.
    Pass pass = Pass::Forward;
    /// Floats, on the host. A gradient still has the factor `RunOptions::lossScale`.
    Tensor tensor;

    /// "y", "grad w"
    std::string label() const { return (pass == Pass::Forward ? "" : "grad ") + name; }
};

using Results = std::vector<Result>;

/// The float outputs in order, a list giving its elements, and then every gradient that has arrived.
/// The machine is at the end of its forward or its backward pass.
Results resultsOf(const Machine& machine);

/// How far one result is from the same one of a reference. Only elements that are finite in the reference count.
struct Deviation {
    /// Among the results that were judged, and those of the reference.
    int index = 0;
    int referenceIndex = 0;
    /// The norm of the difference over the norm of the reference. Infinite for another shape, a NaN or an Inf.
    double error = 0;
    double norm = 0;
    double referenceNorm = 0;
};

/// One for each result that the reference has too, by name, in the order of `results`. Outputs that were renamed pair
/// by order. A result that is 0 but for rounding, such as the gradient of a key's bias, has the error 0.
std::vector<Deviation> deviationsOf(const Results& results, const Results& reference);
/// The largest error among those, or 0.
double distanceOf(const Results& results, const Results& reference);

} // namespace backstep
