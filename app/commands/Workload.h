#pragma once

#include "app/common/ModelOptions.h"
#include "core/project/Project.h"

namespace backstep {

/// "cpu", or "cpu:float16" for running the model in that float type.
struct RunTarget {
    std::string device;
    std::optional<DType> floatType;

    static RunTarget parse(std::string_view text);
};

/// All that it takes to run a model.
struct Workload {
    std::shared_ptr<const Graph> graph;
    /// Every input and parameter.
    NamedTensors inputs;
    std::shared_ptr<Device> device;
    RunOptions options;
    /// A project's breakpoints and watches.
    Marks marks;
    /// If it is not the model's own.
    std::optional<DType> floatType;

    /// Prints the notices about the inputs.
    static Workload load(const ModelOptions& given);
    /// Prints what the conversion loses.
    Workload in(std::optional<DType> dtype) const;
    /// "cpu:float16"
    std::string targetName() const;
    /// Says so if the device has left work to the CPU.
    void noticeFallbacks() const;
};

/// For an output, before the long work that would fill it.
void requireFolderOf(const std::filesystem::path& file);

} // namespace backstep
