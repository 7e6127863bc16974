#include "core/project/Project.h"

#include "core/base/Error.h"
#include "core/debug/language/Condition.h"
#include "core/project/editing/Surgery.h"

#include <cmath>

namespace backstep {

void requireValidOptions(const RunOptions& options, const Graph& graph)
{
    const Value* loss = graph.findValue(options.loss);
    if (!loss && !options.loss.empty())
        fail("there is no value named {} to be the loss", options.loss);
    if (loss && loss->node()->block()->owner())
        fail("{} cannot be the loss, as it lies inside {}", options.loss, loss->node()->block()->owner()->name());
    for (const std::string& name : options.withRespectTo.value_or(std::vector<std::string>())) {
        if (!findModelInput(graph, name))
            fail("there is no input or parameter named {}", name);
    }
    if (options.maxTrips < 1 || options.memoryBudget == 0U)
        fail("the limits on trips and memory must be at least 1");
    if (!std::isfinite(options.lossScale) || options.lossScale <= 0)
        fail("the loss scale must be a positive number, but is {}", options.lossScale);
}

Marks marksOf(const Session& session)
{
    Marks marks{.watches = session.watches()};
    for (const auto& [number, breakpoint] : session.breakpoints())
        marks.breakpoints.emplace_back(breakpoint).condition = nullptr;
    return marks;
}

std::vector<std::string> applyMarks(const Marks& marks, Session& session)
{
    std::vector<std::string> notices;
    for (const Breakpoint& saved : marks.breakpoints) {
        Breakpoint breakpoint = saved;
        try {
            setCondition(breakpoint, session.graph(), saved.conditionText);
        } catch (const Error& error) {
            // Enabled again, it must not pass for a breakpoint without a condition.
            breakpoint.condition = [error](Session&) -> bool { throw error; };
            breakpoint.enabled = false;
            if (saved.enabled)
                notices.push_back(
                    fmt::format("the breakpoint if {} is disabled: {}", saved.conditionText, error.what()));
        }
        breakpoint.pass = saved.pass;
        session.addBreakpoint(std::move(breakpoint));
    }
    for (const ValueId value : marks.watches)
        session.watch(value);
    return notices;
}

ResolvedInputs resolveInputs(const Project& project, InputRequest request)
{
    request.saved = project.inputs;
    request.examples = project.exampleInputs;
    return resolveInputs(*project.graph, request);
}

ResolvedInputs givenInputs(const Project& project, InputRequest request)
{
    request.saved = project.inputs;
    request.examples = project.exampleInputs;
    return givenInputs(*project.graph, request);
}

void requireNoneLeftOut(const Project& project, const std::vector<std::string>& given, std::string_view source)
{
    std::vector<std::string> lacking;
    for (const Value* input : project.graph->root()->inputs()) {
        const bool hasDefault = input->stored() && !project.exampleInputs.contains(input->id());
        if (!hasDefault && !findTensor(project.inputs, input->name()) && std::ranges::count(given, input->name()) == 0)
            lacking.push_back(input->name());
    }
    if (!lacking.empty())
        failForLeftOut(source, lacking);
}

} // namespace backstep
