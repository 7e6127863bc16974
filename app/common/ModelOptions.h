#pragma once

#include "app/common/CommandLine.h"
#include "core/formats/arrays/Inputs.h"
#include "core/ir/Graph.h"
#include "core/runtime/RunOptions.h"

namespace backstep {

struct Project;

/// What both programs are told about the model to run, and how.
struct ModelOptions {
    /// The path of a project or a model, or "example:NAME".
    std::string model;
    /// The signature or method of it to open. Empty for the default one.
    std::string method{};
    InputRequest inputs{};
    std::string device = "auto";
    /// All but `withRespectTo`, which needs the graph: see `runOptionsFor`.
    RunOptions run;
    /// The patterns of --wrt.
    std::vector<std::string> gradientPatterns;
    /// Whether these were given, and so overrule a project's even at their default values.
    bool hasDevice = false;
    bool hasLossScale = false;
    bool hasSeed = false;
    bool hasMaxTrips = false;
    /// Set by the commands that show trips. The others take an unrolled file as it is.
    bool rollsLoops = false;

    /// MODEL, and the options for its inputs, its device and its run.
    void declare(Options options, Options::Need modelNeed = Options::Need::Required);
    /// A command line that `declare` reads back as this.
    std::vector<std::string> toArguments() const;
    /// Fails on a pattern that matches no float input or parameter.
    RunOptions runOptionsFor(const Graph& graph) const;
    /// Lays the settings that were given, the device too, over the project's own. `inputs` are left to the caller.
    void applyTo(Project& project) const;
    /// MODEL, with `applyTo` done.
    Project open() const;
    /// `inputs`, with the seed of a project that `applyTo` has seen.
    InputRequest inputsFor(const Project& project) const;
};

} // namespace backstep
