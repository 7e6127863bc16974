#pragma once

#include "app/commands/Workload.h"
#include "core/diagnosis/comparison/Counterparts.h"

namespace backstep {

/// Two models with the same data.
struct WorkloadPair {
    Workload first;
    Workload second;
    /// The inputs that hold the same tensors.
    NamePairs sharedInputs;

    /// The data are those that the options give the first model. They are the second's if only its names fit them, or
    /// if only it has data of its own. A second model that names no device runs on that of the first.
    static WorkloadPair load(const ModelOptions& firstOptions, const ModelOptions& secondOptions);
};

} // namespace backstep
