#pragma once

#include "core/diagnosis/comparison/Comparison.h"
#include "core/diagnosis/comparison/Counterparts.h"

namespace backstep {

struct ComparedModel {
    Project project;
    std::shared_ptr<Device> device;
};

/// Two models agree if their outputs and the gradients of what they share do, whatever was folded or fused inside.
/// If not, their inner values are paired by contents to find where the difference begins. `inputs` are those that have
/// the same tensors in both. Fails if both runs fail, or if no outputs can be paired.
Comparison compareModels(const ComparedModel& first, const ComparedModel& second, const NamePairs& inputs,
                         const ComparisonOptions& options = {});

} // namespace backstep
