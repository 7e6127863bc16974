#pragma once

#include "app/common/ModelOptions.h"
#include "core/project/Project.h"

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

    /// Prints the notices about the inputs.
    static Workload load(const ModelOptions& given);
    /// Says so if the device has left work to the CPU.
    void noticeFallbacks() const;
};

/// For an output, before the long work that would fill it.
void requireFolderOf(const std::filesystem::path& file);

} // namespace backstep
