#include "app/commands/Fix.h"

#include "core/base/Files.h"
#include "core/diagnosis/remedies/Repair.h"
#include "core/project/file/ProjectFile.h"

#include <nlohmann/json.hpp>

namespace backstep {
namespace {

Json repairToJson(const Repair& done, const std::string& out)
{
    Json json = toJson(*done.project.graph, done.diagnosis);
    json["fixed"] = Json::array();
    for (const Repair::Step& step : done.steps)
        json["fixed"].push_back(toJson(*step.graph, step.finding));
    json["out"] = out;
    return json;
}

StyledText repairToText(const Repair& done, const std::string& out)
{
    StyledText text;
    for (const Repair::Step& step : done.steps)
        text.add("fixed ", TextStyle::Heading).add(toText(*step.graph, step.finding)).add("\n");
    const std::size_t count = done.steps.size();
    text.add(count == 0 ? fmt::format("Wrote {}, with no edit.\n\n", out)
                        : fmt::format("Wrote {}, with {} edit{}.\n\n", out, count, count == 1 ? "" : "s"),
             TextStyle::Heading);
    return text.add(toText(*done.project.graph, done.diagnosis));
}

} // namespace

void Fix::declare(Options options)
{
    options.flag("--fix", m_isAsked, "Apply the edits that pass their trial, until none is left");
    options.text("--out", "FILE", m_out, "Where --fix writes the project (.backstep), with the inputs given");
}

bool Fix::isAsked() const
{
    if (m_isAsked && m_out.empty())
        fail("--fix never changes the model's own file; say where to write the result, as in --out fixed.backstep");
    if (!m_isAsked && !m_out.empty())
        fail("--out is where --fix writes its project; add --fix");
    return m_isAsked;
}

Diagnosis Fix::run(const ModelOptions& model, const Console& console,
                   const std::function<Diagnosis(const Workload&)>& diagnoseWorkload) const
{
    if (lowerCaseExtension(m_out) != projectExtension)
        fail("--fix writes a project, so {} must end in {}; `backstep convert` makes other formats of it", m_out,
             projectExtension);
    Project project = model.open();
    Workload workload = Workload::of(project, model);
    project.inputs = givenInputs(project, model.inputsFor(project)).tensors;
    // It is not named as a project, since one of those may replace the project that was read.
    requireWritable({{m_out}});

    const Repair done = repair(std::move(project), [&](const Project& current) {
        workload.graph = current.graph;
        workload.inputs = resolveInputs(current, {.seed = current.options.seed}).tensors;
        workload.options = current.options;
        return diagnoseWorkload(workload.in(floatModeOf(current)));
    });
    saveProject(done.project, m_out);
    if (console.isJson())
        Console::printJson(repairToJson(done, m_out));
    else
        Console::print(repairToText(done, m_out));
    return done.diagnosis;
}

} // namespace backstep
