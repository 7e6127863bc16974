#include "app/commands/WorkloadPair.h"

#include "app/output/Console.h"

namespace backstep {
namespace {

/// How many inputs would be made up for it. The most if it cannot run with what it is given.
std::size_t wantOf(const Project& project, const ModelOptions& options)
{
    try {
        return resolveInputs(project, options.inputsFor(project)).madeUp.size();
    } catch (const Error&) {
        return std::numeric_limits<std::size_t>::max();
    }
}

/// Gives `project` the data of `leader`, and leaves in `request` only what concerns its other inputs.
void follow(const Workload& leader, const NamePairs& pairs, Project& project, InputRequest& request,
            const std::string& file)
{
    const Graph& graph = *project.graph;
    for (const auto& [from, to] : pairs) {
        std::erase_if(project.inputs, [&name = to](const NamedTensor& saved) { return saved.name == name; });
        try {
            const GivenValue fitted = fitArray(*findTensor(leader.inputs, from), to, graph.findValue(to)->type());
            std::ranges::for_each(fitted.notices, Console::notice);
            project.inputs.push_back({to, fitted.tensor});
        } catch (const Error& error) {
            fail("{} cannot take the other model's input '{}': {}", file, from, error.what());
        }
    }
    std::erase_if(request.assignments, [&](const std::string& assignment) {
        return std::ranges::none_of(graph.root()->inputs(), [&](const Value* input) {
            const std::size_t end = assignment.find_first_not_of(' ', input->name().size());
            return assignment.starts_with(input->name()) && end != std::string::npos && assignment[end] == '=';
        });
    });
    const auto dataCount = std::ranges::count(graph.root()->inputs(), false, &Value::isParameter);
    const auto isRenamed = [](const auto& pair) { return pair.first != pair.second; };
    if (std::ranges::count_if(pairs, isRenamed) == dataCount && dataCount > 0)
        request.files.clear();
}

Workload inItsFloats(const Workload& given)
{
    given.noticeDeparture();
    return given.in(given.floats);
}

} // namespace

WorkloadPair WorkloadPair::load(const ModelOptions& firstOptions, const ModelOptions& secondOptions)
{
    std::array projects{firstOptions.open(), secondOptions.open()};
    if (!secondOptions.hasDevice) {
        const RunTarget target{RunTarget::parseSaved(projects[0].device).device,
                               RunTarget::parse(firstOptions.device).floats};
        projects[1].device = target.over(RunTarget::parseSaved(projects[1].device)).name();
    }
    std::array options{firstOptions, secondOptions};
    const int lead = wantOf(projects[1], options[1]) < wantOf(projects[0], options[0]) ? 1 : 0;
    const int other = 1 - lead;

    std::array<Workload, 2> loaded;
    loaded.at(lead) = Workload::of(projects.at(lead), options.at(lead));
    NamePairs pairs = pairInputs(*loaded.at(lead).graph, loaded.at(lead).inputs, *projects.at(other).graph);
    follow(loaded.at(lead), pairs, projects.at(other), options.at(other).inputs, options.at(other).model);
    loaded.at(other) = Workload::of(projects.at(other), options.at(other));
    for (auto& [first, second] : pairs) {
        if (lead == 1)
            std::swap(first, second);
    }
    return {inItsFloats(loaded[0]), inItsFloats(loaded[1]), std::move(pairs)};
}

} // namespace backstep
