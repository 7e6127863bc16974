#pragma once

#include "app/common/ModelOptions.h"
#include "core/project/FloatMode.h"
#include "core/project/Project.h"
#include "core/runtime/Executable.h"

namespace backstep {

/// All that it takes to run a model.
struct Workload {
    std::shared_ptr<const Graph> graph;
    /// Every input and parameter.
    NamedTensors inputs;
    std::shared_ptr<Device> device;
    RunOptions options;
    /// A project's breakpoints and watches.
    Marks marks;
    /// The float type to run in, if it is not the model's own.
    std::optional<FloatMode> floats;
    /// The inputs that the user left out, and that got random numbers.
    std::vector<std::string> madeUpInputs;
    /// For a stored step of training: the rows of the data that its inputs were cut from.
    std::map<std::string, Dims> dataRows{};

    /// Prints the notices about the inputs, and about a recording whose replay is not what its framework computed.
    static Workload load(const ModelOptions& given);
    /// The same for a command that checks the replay from its own results.
    static Workload loadUnchecked(const ModelOptions& given);
    /// That with the model in its own types. `floats` is the mode that was asked for.
    static Workload loadUnconverted(const ModelOptions& given);
    /// The same for a project that `given` has opened.
    static Workload of(const Project& project, const ModelOptions& given);
    /// Prints what the conversion loses.
    Workload in(std::optional<FloatMode> mode) const;
    /// "cpu:float16"
    std::string targetName() const;
    /// For an unedited recording, says so if the replay differs. Without `result`, it makes a run of its own.
    void noticeDeparture(const Executable::Gradients* result = nullptr) const;
    /// Says so if the device has left work to the CPU.
    void noticeFallbacks() const;
};

/// `Workload::noticeDeparture` for a project with its own inputs, on the CPU.
void noticeDepartureOf(const Project& project);

/// Fails if the folder of an output is missing. Call it before the long work that would fill that file.
void requireFolderOf(const std::filesystem::path& file);

} // namespace backstep
