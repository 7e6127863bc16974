#pragma once

#include "core/diagnosis/Diagnosis.h"

namespace backstep {

struct Repair {
    /// A finding whose `mend` was applied, and the graph in which it was found.
    struct Step {
        std::shared_ptr<const Graph> graph;
        Finding finding;
    };

    std::vector<Step> steps;
    Project project;
    /// Of `project`.
    Diagnosis diagnosis;
};

/// Applies one tried edit after another, with a new diagnosis each time, until no finding has one.
Repair repair(Project project, const std::function<Diagnosis(const Project&)>& diagnoseProject);

} // namespace backstep
