#include "core/diagnosis/remedies/Repair.h"

namespace backstep {

Repair repair(Project project, const std::function<Diagnosis(const Project&)>& diagnoseProject)
{
    // Each edit may uncover another fault, so nothing else bounds their number.
    constexpr std::size_t mostSteps = 64;
    Repair result{.project = std::move(project)};
    while (true) {
        result.diagnosis = diagnoseProject(result.project);
        const std::vector<Finding>& findings = result.diagnosis.findings;
        const auto mended =
            std::ranges::find_if(findings, [](const Finding& finding) { return finding.mend.has_value(); });
        if (mended == findings.end() || result.diagnosis.wasInterrupted || result.steps.size() == mostSteps)
            return result;
        result.steps.push_back({result.project.graph, *mended});
        result.project = applyEdit(result.project, mended->mend->edit).project;
    }
}

} // namespace backstep
