#include "core/diagnosis/search/NodeReplay.h"

#include "core/ops/MixedPrecision.h"

#include <fmt/format.h>

namespace backstep {
namespace {

int firstMention(const Program::NodeInfo& node, int position)
{
    return static_cast<int>(std::ranges::find(node.inputs, node.inputs[position]) - node.inputs.begin());
}

std::string fingerprintOfAttribute(const Attribute& attribute)
{
    constexpr std::int64_t mostSpelled = 16;
    const auto* tensor = std::get_if<Tensor>(&attribute);
    return tensor && tensor->count() > mostSpelled ? fmt::format("{}", fmt::ptr(tensor)) : formatAttribute(attribute);
}

/// Equal for nodes that record the same primitives.
std::string signatureOfNode(const Program& program, const Program::NodeInfo& node)
{
    std::string signature = fmt::format("{} {}", node.node->op(), node.outputs.size());
    const auto addAttributes = [&](const Node& holder) {
        for (const auto& [name, attribute] : holder.attributes())
            signature += fmt::format(" {}={}", name, fingerprintOfAttribute(attribute));
    };
    addAttributes(*node.node);
    for (int position = 0; position < countOf(node.inputs); ++position) {
        const Slot slot = node.inputs[position];
        signature += fmt::format(";{}", slot == noSlot ? -1 : firstMention(node, position));
        if (slot != noSlot && program.isLiteral(slot))
            addAttributes(*program.slot(slot).value->node());
        else if (slot != noSlot && isFused(*program.slot(slot).value))
            signature += " fused";
    }
    return signature;
}

} // namespace

bool isFirstMention(const Program::NodeInfo& node, int position)
{
    return node.inputs[position] != noSlot && firstMention(node, position) == position;
}

std::vector<Tensor> replayTensors(const Machine& machine, const Program::NodeInfo& node, const Position& inside,
                                  const std::function<Tensor(Slot)>& valueOf)
{
    const Program& program = machine.engine().program();
    std::vector<Tensor> tensors(node.inputs.size() + 1);
    for (int position = 0; position < countOf(node.inputs); ++position) {
        if (isFirstMention(node, position) && !program.isLiteral(node.inputs[position]))
            tensors[position] = valueOf(node.inputs[position]);
    }
    if (node.definition->isRandom)
        tensors.back() = Tensor::scalar(machine.randomKey(node, placeOf(program.graph(), inside).trips()));
    return tensors;
}

NodeReplay::NodeReplay(const Engine& engine, const Program::NodeInfo& node, const std::vector<Tensor>& tensors)
    : m_engine(engine), m_node(node), m_trace(Plan::evaluator(engine.device())), m_traced(traceNode(tensors))
{
}

NodeTrace NodeReplay::traceNode(const std::vector<Tensor>& tensors)
{
    const Program& program = m_engine.program();
    for (const Tensor& tensor : tensors)
        m_arguments.push_back(tensor.defined() ? m_trace.addArgument(tensor) : prim::Expr());
    std::vector<prim::Expr> operands;
    for (int position = 0; position < countOf(m_node.inputs); ++position) {
        const Slot slot = m_node.inputs[position];
        if (isFirstMention(m_node, position) && program.isLiteral(slot))
            m_arguments[position] = prim::constant(m_trace, *program.slot(slot).value->literal());
        operands.push_back(m_arguments[firstMention(m_node, position)]);
    }
    return {m_node, m_trace, std::move(operands), m_arguments[m_node.inputs.size()]};
}

int NodeReplay::keep(prim::Expr x)
{
    m_kept.push_back(x.id());
    return countOf(m_kept) - 1;
}

Tensor NodeReplay::evaluate(prim::Expr x)
{
    std::vector<Tensor> arguments;
    for (const prim::Trace::Argument& given : m_trace.arguments())
        arguments.push_back(given.sample);
    std::vector<Tensor> results;
    Plan(m_trace, {x.id()}, m_engine.device(), Precision::Exact).run(arguments, results);
    return results.front();
}

std::vector<int> NodeReplay::missingData() const
{
    const std::vector<bool> isRead = sourcesOf(m_trace, m_kept);
    std::vector<int> missing;
    for (int position = 0; position < countOf(m_arguments); ++position) {
        const prim::Expr given = m_arguments[position];
        const int number = given.defined() && isRead[given.id()] ? instructionOf(given).argument : -1;
        if (number >= 0 && !m_trace.arguments()[number].sample.hasData())
            missing.push_back(position);
    }
    return missing;
}

ReplayPlans::Outcome ReplayPlans::run(Request request)
{
    VariantsByPurpose*& ofNode = m_byNode[&request.node];
    if (!ofNode)
        ofNode = &m_bySignature[signatureOfNode(m_engine.program(), request.node)];
    std::string key = request.purpose;
    std::vector<Tensor> arguments;
    arguments.reserve(request.tensors.size());
    for (Tensor& tensor : request.tensors) {
        key += !tensor.defined() ? '-' : tensor.hasData() ? '+' : '?';
        if (tensor.defined())
            arguments.push_back(std::move(tensor));
    }
    std::vector<Variant>& variants = (*ofNode)[key];
    std::vector<Tensor> results;
    if (const Variant* known = tryVariants(variants, [&](Variant& one) { return one.plan->run(arguments, results); }))
        return {known->outline, std::move(results)};

    auto argument = arguments.begin();
    for (std::size_t position = 0; position < request.tensors.size(); ++position) {
        if (key[request.purpose.size() + position] != '-')
            request.tensors[position] = std::move(*argument++);
    }
    {
        NodeReplay replay(m_engine, request.node, request.tensors);
        std::any outline = request.build(replay);
        const std::vector<int> missing = replay.missingData();
        for (const int position : missing)
            request.tensors[position] = request.recompute(position);
        if (missing.empty())
            rememberVariant(variants,
                            {std::make_unique<Plan>(replay.trace(), replay.kept(), m_engine.device(), Precision::Exact),
                             std::move(outline)});
    }
    return run(std::move(request));
}

} // namespace backstep
