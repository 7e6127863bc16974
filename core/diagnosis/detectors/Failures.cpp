#include "core/diagnosis/detectors/Detectors.h"

#include "core/diagnosis/Wording.h"
#include "core/diagnosis/search/Origins.h"

#include <fmt/format.h>

namespace backstep {
namespace {

std::string mechanismOfFault(Fault::Kind kind)
{
    switch (kind) {
    case Fault::Kind::Operand: return "bad_operand";
    case Fault::Kind::Assertion: return "assertion";
    case Fault::Kind::NoSolution: break;
    }
    return "no_solution";
}

/// The floats that a node reads, or that the flags and indices which it reads were made from.
std::set<Slot> floatsBehind(const Machine& machine, const Program::NodeInfo& node)
{
    const Program& program = machine.engine().program();
    std::vector<Slot> waiting = node.inputs;
    // A Python `raise` has no condition of its own, but stands in a branch.
    if (machine.depth() > 0 && program.ownerOf(machine.block()).kind == Program::NodeKind::If && node.outputs.empty())
        waiting.push_back(program.ownerOf(machine.block()).inputs.front());
    std::set<Slot> seen{noSlot};
    std::set<Slot> floats;
    while (!waiting.empty()) {
        const Slot slot = waiting.back();
        waiting.pop_back();
        const auto* tensor = seen.insert(slot).second ? std::get_if<Tensor>(&machine.value(slot)) : nullptr;
        if (!tensor)
            continue;
        const Program::SlotInfo& info = program.slot(slot);
        if (isFloat(tensor->dtype())) {
            floats.insert(slot);
        } else if (info.definedAt > 0) {
            const Program::NodeInfo& producer = program.block(info.block).nodes[info.definedAt - 1];
            waiting.insert(waiting.end(), producer.inputs.begin(), producer.inputs.end());
        }
    }
    return floats;
}

Finding findingOfFault(const Graph& graph, const Run::Failure& failure, const Fault& fault)
{
    const bool hasNoSolution = fault.kind() == Fault::Kind::NoSolution;
    // A check of an operand stands for the operator that it came from.
    const std::string& sourceOp = failure.node->provenance().sourceOp;
    const bool checksOperand = fault.kind() == Fault::Kind::Operand && failure.node->outputs().empty();
    const std::string& op = checksOperand && !sourceOp.empty() ? sourceOp : failure.node->op();
    const std::string moment = wording::moment(placeOf(graph, failure.position));
    return {.kind = hasNoSolution ? Finding::Kind::NonFinite : Finding::Kind::Failure,
            .mechanism = mechanismOfFault(fault.kind()),
            .position = failure.position,
            .node = failure.node->id(),
            .title = hasNoSolution ? fmt::format("No finite result in {}, {}", op, moment)
                                   : fmt::format("The run stops at {}, {}", op, moment),
            .cause = fault.what()};
}

} // namespace

std::vector<Finding> describeFailure(Debuggee& debuggee, const Run::Failure& failure)
{
    const Program& program = debuggee.program();
    debuggee.seek(failure.position);
    Origins origins(debuggee);
    if (const Program::NodeInfo* node = debuggee.machine().nextNode()) {
        for (const Slot slot : floatsBehind(debuggee.machine(), *node))
            origins.ask(slot, Pass::Forward, program.slot(slot).value->name());
    }
    std::vector<Finding> findings = origins.search();
    if (failure.fault)
        findings.push_back(findingOfFault(program.graph(), failure, *failure.fault));
    return findings;
}

} // namespace backstep
