#pragma once

#include "app/common/CommandLine.h"
#include "core/formats/arrays/Inputs.h"
#include "core/ir/Graph.h"
#include "core/runtime/RunOptions.h"

namespace backstep {

/// What both programs are told about the model to run, and how.
struct ModelOptions {
    /// A path, or "example:NAME".
    std::string model;
    InputRequest inputs{};
    std::string device = "auto";
    /// All but `withRespectTo`, which needs the graph: see `runOptionsFor`.
    RunOptions run;
    /// The patterns of --wrt.
    std::vector<std::string> gradientPatterns;

    /// MODEL, --inputs, --input, --seed, --device, --loss, --wrt, --memory and --max-trips.
    void declare(Options options, Options::Need modelNeed = Options::Need::Required);
    /// A command line that `declare` reads back as this.
    std::vector<std::string> toArguments() const;
    /// Fails on a pattern that matches no float input or parameter.
    RunOptions runOptionsFor(const Graph& graph) const;
};

} // namespace backstep
