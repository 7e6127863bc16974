#include "app/commands/Command.h"
#include "app/commands/Workload.h"
#include "core/ir/Text.h"
#include "core/project/file/RolledLoops.h"
#include "core/runtime/PlanReport.h"

#include <nlohmann/json.hpp>
#include <unistd.h>

namespace backstep {
namespace {

Json inputToJson(const Value& input)
{
    return {{"name", input.name()},
            {"type", input.type().toString()},
            {"stored", input.stored().has_value()},
            {"parameter", input.isParameter()},
            {"frozen", input.isFrozen()}};
}

Json planToJson(const Graph& graph, const std::vector<PlanSection>& sections)
{
    Json kernels = Json::array();
    for (const PlanSection& section : sections) {
        for (const PlannedKernel& kernel : section.kernels) {
            Json nodes = Json::array();
            for (const NodeId node : kernel.nodes)
                nodes.push_back(graph.node(node)->name());
            kernels.push_back({{"phase", section.isBackward ? "backward" : "forward"},
                               {"where", section.title},
                               {"description", kernel.description},
                               {"nodes", std::move(nodes)}});
        }
    }
    return {{"kernels", std::move(kernels)}};
}

StyledText planToText(const Graph& graph, const std::vector<PlanSection>& sections)
{
    StyledText text;
    for (const PlanSection& section : sections) {
        text.add(section.isBackward ? "backward" : "forward",
                 section.isBackward ? TextStyle::Backward : TextStyle::Forward);
        text.add(fmt::format(", {}\n", section.title), TextStyle::Heading);
        for (const PlannedKernel& kernel : section.kernels) {
            std::string nodes;
            for (const NodeId node : kernel.nodes)
                nodes += (nodes.empty() ? "  # " : " ") + graph.node(node)->name();
            text.add("  " + kernel.description).add(nodes + "\n", TextStyle::Muted);
        }
    }
    return text;
}

class PrintCommand : public Command {
public:
    /// It takes the others' options, so that one command line serves all; the text does not depend on them.
    void declare(Options options) override
    {
        m_model.declare(options);
        options.flag("--no-weights", m_omitsWeights,
                     "Show large tensors as {...} without reading them, as on a terminal");
        options.flag("--plan", m_printsPlan, "The kernels that grad launches instead, and the nodes fused in each");
        options.flag("--forward", m_isForwardOnly, "With --plan: those of run");
    }

    int run(const Console& console) override
    {
        if (m_printsPlan)
            return printPlan(console);
        const Project project = openWithLoopsRolled(m_model.model);
        const auto& graph = project.graph;
        Console::noteModel(*graph);
        constexpr std::int64_t mostShownElements = 64;
        PrintOptions options{.examples = project.exampleInputs};
        if (m_omitsWeights || (!console.isJson() && isatty(STDOUT_FILENO) != 0))
            options.elideAbove = mostShownElements;
        if (!console.isJson()) {
            Console::print(StyledText().add(printGraph(*graph, options)));
            return exit_status::Success;
        }
        Json json{{"name", graph->name()}, {"inputs", Json::array()}, {"outputs", Json::array()}};
        for (const Value* input : graph->root()->inputs())
            json["inputs"].push_back(inputToJson(*input));
        for (const Value* output : graph->root()->outputs())
            json["outputs"].push_back({{"name", output->name()}});
        json["text"] = printGraph(*graph, options);
        Console::printJson(json);
        return exit_status::Success;
    }

private:
    int printPlan(const Console& console) const
    {
        const Workload workload = Workload::load(m_model);
        const std::vector<PlanSection> sections =
            reportPlans(workload.graph, workload.inputs, workload.device, workload.options, !m_isForwardOnly);
        if (console.isJson())
            Console::printJson(planToJson(*workload.graph, sections));
        else
            Console::print(planToText(*workload.graph, sections));
        return exit_status::Success;
    }

    ModelOptions m_model;
    bool m_omitsWeights = false;
    bool m_printsPlan = false;
    bool m_isForwardOnly = false;
};

} // namespace

std::unique_ptr<Command> createPrintCommand()
{
    return std::make_unique<PrintCommand>();
}

} // namespace backstep
