#include "core/runtime/machine/Explanation.h"

#include "core/runtime/machine/Machine.h"
#include "core/runtime/program/NodeTrace.h"

namespace backstep {
namespace {

void throwFailedCheck(const Machine& machine, const Program::NodeInfo& node)
{
    const Engine& engine = machine.engine();
    Device& device = engine.device();
    prim::Trace trace(Plan::evaluator(device));
    std::vector<prim::Expr> operands;
    operands.reserve(node.inputs.size());
    for (const Slot slot : node.inputs)
        operands.push_back(slot == noSlot ? prim::Expr()
                                          : trace.addArgument(tensorIn(engine.program(), slot, machine.value(slot))));
    const prim::Expr key = trace.addArgument(machine.randomKey(node));
    trace.beginNode();
    const NodeTrace traced(node, trace, std::move(operands), key);

    for (const prim::Trace::Check& check : trace.checks()) {
        std::vector<Tensor> arguments;
        std::ranges::transform(trace.arguments(), std::back_inserter(arguments), &prim::Trace::Argument::sample);
        std::vector<Tensor> evidence;
        Plan(trace, check.evidence, device, engine.precision()).run(arguments, evidence);
        device.checkFaults();
        for (Tensor& value : evidence)
            value = device.download(value);
        check.explain(evidence);
    }
}

} // namespace

Fault explainFault(const Machine& machine, const Fault& reported)
{
    const Program::NodeInfo* node = machine.nextNode();
    try {
        if (node && node->kind == Program::NodeKind::Tensor && machine.localPass() == Pass::Forward)
            throwFailedCheck(machine, *node);
    } catch (const Fault& explained) {
        return explained;
    }
    return reported;
}

} // namespace backstep
