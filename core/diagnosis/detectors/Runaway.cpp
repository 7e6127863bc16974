#include "core/diagnosis/detectors/Detectors.h"

#include "core/diagnosis/Wording.h"
#include "core/diagnosis/search/Origins.h"

#include <fmt/format.h>

namespace backstep {
namespace {

/// "time = 0.5, h has norm 2.3"
std::string describeCarried(Debuggee& debuggee, const Program::BlockInfo& body)
{
    std::vector<std::string> parts;
    for (std::size_t position = 0; position < body.inputs.size(); ++position) {
        const std::string& name = debuggee.program().slot(body.inputs[position]).value->name();
        const Datum datum = debuggee.value(debuggee.machine().block().inputs[position]);
        const auto* tensor = std::get_if<Tensor>(&datum);
        if (tensor && tensor->count() == 1)
            parts.push_back(
                fmt::format("{} = {}", name, wording::onlyElement(debuggee.engine().device().download(*tensor))));
        else if (const std::optional<Summary> summary = debuggee.summarize({datum}).front())
            parts.push_back(fmt::format("{} has norm {}", name, wording::number(summary->fullNorm())));
    }
    return fmt::format("{}", fmt::join(parts, ", "));
}

} // namespace

std::vector<Finding> describeRunaway(Debuggee& debuggee, const std::optional<std::vector<Slot>>& stalled)
{
    const Program& program = debuggee.program();
    const Program::NodeInfo& loop = program.ownerOf(debuggee.machine().block());
    const std::int64_t trip = debuggee.position().levels.back().trip;
    Finding runaway{.kind = Finding::Kind::Runaway, .position = debuggee.position(), .node = loop.node->id()};
    if (stalled && !stalled->empty()) {
        std::vector<std::string> names;
        for (const Slot slot : *stalled)
            names.push_back(program.slot(slot).value->name());
        runaway.title = fmt::format("The loop {} never ends", loop.node->name());
        runaway.cause = fmt::format("By trip {}, all that its predicate depends on has stopped changing ({}).", trip,
                                    fmt::join(names, ", "));
        runaway.mechanism = "stalled";
    } else {
        runaway.title =
            fmt::format("The loop {} runs past {} trips", loop.node->name(), debuggee.engine().options().maxTrips);
        runaway.cause = stalled ? fmt::format("At trip {}, nothing can end it within the limit.", trip)
                                : "Its predicate still holds.";
    }
    runaway.cause +=
        fmt::format(" Its carried values: {}.", describeCarried(debuggee, program.block(loop.blocks.back())));

    Origins origins(debuggee);
    for (const Slot slot : debuggee.machine().block().inputs)
        origins.ask(slot, Pass::Forward, program.slot(slot).value->name());
    std::vector<Finding> findings = origins.search();
    findings.insert(findings.begin(), std::move(runaway));
    return findings;
}

} // namespace backstep
