#include "core/runtime/machine/Explanation.h"

#include "core/runtime/machine/Machine.h"
#include "core/runtime/program/NodeTrace.h"

namespace backstep {
namespace {

std::vector<Tensor> operandsOfNode(const Machine& machine, const Program::NodeInfo& node)
{
    std::vector<Tensor> operands;
    operands.reserve(node.inputs.size());
    for (const Slot slot : node.inputs)
        operands.push_back(slot == noSlot ? Tensor() : tensorIn(machine.engine().program(), slot, machine.value(slot)));
    return operands;
}

std::vector<prim::Expr> argumentsFor(prim::Trace& trace, ArrayRef<Tensor> operands)
{
    std::vector<prim::Expr> arguments;
    for (const Tensor& operand : operands)
        arguments.push_back(operand.defined() ? trace.addArgument(operand) : prim::Expr());
    return arguments;
}

void throwFailedCheck(const Machine& machine, const Program::NodeInfo& node)
{
    const Engine& engine = machine.engine();
    Device& device = engine.device();
    prim::Trace trace(Plan::evaluator(device));
    std::vector<prim::Expr> operands = argumentsFor(trace, operandsOfNode(machine, node));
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
        if (explained.kind() != Fault::Kind::NoSolution)
            return explained;
        const std::string cause =
            explainNonFinite(*node->node, operandsOfNode(machine, *node), Pass::Forward, machine.engine().device());
        return cause.empty() ? explained : Fault(explained.kind(), fmt::format("{}. {}", explained.what(), cause));
    }
    return reported;
}

std::string explainNonFinite(const Node& node, ArrayRef<Tensor> operands, Pass pass, Device& device)
{
    const Operator& definition = definitionOf(node);
    if (!definition.explain)
        return {};
    Incident incident{pass == Pass::Backward, {}};
    for (const Value* input : node.inputs())
        incident.operandNames.push_back(input ? input->name() : "");
    prim::Trace trace(Plan::evaluator(device));
    std::vector<prim::Expr> arguments = argumentsFor(trace, operands);
    trace.beginNode();
    return definition.explain({definition, node.attributes(), trace, std::move(arguments), countOf(node.outputs())},
                              incident);
}

} // namespace backstep
