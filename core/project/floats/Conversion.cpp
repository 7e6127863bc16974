#include "core/ir/Cloner.h"
#include "core/ops/BeyondOnnx.h"
#include "core/ops/MixedPrecision.h"
#include "core/ops/Retype.h"
#include "core/project/FloatMode.h"
#include "core/project/floats/FloatFlow.h"

#include <fmt/format.h>

namespace backstep {
namespace {

/// Tells an operator which of its operands are Python numbers. They need no mark while all is float32, but beside
/// half precision they must neither widen the result nor be rounded before they scale it.
void markPythonNumbers(Node& node, const FloatFlow& flow)
{
    if (node.attributes().contains(promoteAttribute))
        return;
    Dims numbers;
    bool hasTensor = false;
    for (const int position : promotedPositions(definitionOf(node), countOf(node.inputs()))) {
        const Value& input = *node.input(position);
        const FloatFlow::Kinds kinds = flow.of(input);
        if (kinds == FloatFlow::Kinds() && !input.isNone())
            return;
        if (kinds.isFree() && flow.isScalar(input))
            numbers.push_back(position);
        hasTensor = hasTensor || kinds.isModel || kinds.isPinned;
    }
    if (hasTensor && !numbers.empty())
        node.setAttribute(promoteAttribute, std::move(numbers));
}

/// The run now decides them.
void forgetDeclaredFloatTypes(const Node& node)
{
    for (Value* value : valuesDefinedBy(node)) {
        if (Type type = value->type(); isFloat(type.dtype.value_or(DType::Bool))) {
            type.dtype.reset();
            value->setType(std::move(type));
        }
    }
}

/// PyTorch's ONNX exporters write `var` as mean((x - mean(x))^2) * n / (n - 1), and `std` as its root. The product with
/// the count would overflow where PyTorch's kernel does not.
void fuseExportedVariance(Node& quotient)
{
    if (quotient.op() != "div" || quotient.provenance().sourceOp != "Div" || quotient.outputs().size() != 1)
        return;
    std::vector<Node*> inner;
    Node* node = &quotient;
    for (const std::string_view op : {"mul", "reduce_mean", "mul", "sub"}) {
        node = node->inputs().empty() ? nullptr : node->input(0)->node();
        if (!node || node->op() != op)
            return;
        inner.push_back(node);
    }
    const Node& square = *inner[2];
    Node* centre = node->inputs().size() == 2 ? node->input(1)->node() : nullptr;
    if (square.inputs().back() != square.input(0) || !centre || centre->op() != "reduce_mean")
        return;
    if (const std::vector<Use>& uses = quotient.output()->uses(); uses.size() == 1 && uses[0].user->op() == "sqrt")
        inner.push_back(&quotient);
    if (centre->output()->uses().size() == 1)
        inner.push_back(centre);
    for (Node* part : inner)
        part->setAttribute(fusedAttribute, 1);
}

void convertToAutocast(Graph& graph, const NamedTensors& inputs, DType half)
{
    const FloatFlow flow(graph, inputs, half);
    forEachNode(*graph.root(), [&](Node& node) {
        fuseExportedVariance(node);
        applyAutocast(node, half);
        markPythonNumbers(node, flow);
        forgetDeclaredFloatTypes(node);
    });
}

/// What `model.half()` does, for either half type.
class Halving {
public:
    Halving(Graph& graph, NamedTensors& inputs, DType half, bool keepsInputsWide = false)
        : m_graph(graph), m_inputs(inputs), m_half(half), m_flow(graph, inputs, half, keepsInputsWide)
    {
    }

    std::vector<std::string> run()
    {
        for (Value* input : m_graph.root()->inputs())
            convertInput(*input);
        convertBlock(*m_graph.root());
        if (m_lost.empty())
            return {};
        if (m_lost.size() == 1)
            return {fmt::format("the constant {} is 0 in {}", m_lost.front(), dtypeName(m_half))};
        return {fmt::format("{} constants are 0 in {}, the first being {}", m_lost.size(), dtypeName(m_half),
                            m_lost.front())};
    }

    void convertBlock(const Block& block)
    {
        forEachNode(block, [&](Node& node) {
            fuseExportedVariance(node);
            noteIfLost(node);
            convertNode(node);
            markPythonNumbers(node, m_flow);
            forgetDeclaredFloatTypes(node);
        });
    }

private:
    /// One that is too large stays wide, so that it overflows in the run, in a node that can be blamed.
    void convertInput(Value& input)
    {
        const FloatFlow::Kinds kinds = m_flow.of(input);
        if (!kinds.isModel)
            return;
        const DType dtype = kinds.isLoose ? DType::Float32 : m_half;
        retypeFloats(input, dtype);
        if (const auto given = std::ranges::find(m_inputs, input.name(), &NamedTensor::name); given != m_inputs.end())
            given->tensor = retypedFloats(given->tensor, dtype);
    }

    /// Whether the value enters something that is computed in half precision.
    bool feedsHalves(const Value& value) const
    {
        return std::ranges::any_of(value.uses(), [&](const Use& use) {
            const Operator* definition = findOperator(use.user->op());
            if (!definition || !definition->compute)
                return true;
            return isDataOperand(*use.user, use.position) && !m_flow.ofResults(*use.user).isPinned;
        });
    }

    void convertNode(Node& node)
    {
        const Operator* definition = findOperator(node.op());
        if (!definition || !definition->compute)
            return;
        const FloatFlow::Kinds results = m_flow.ofResults(node);
        if (dtypeSetBy(node)) {
            if (results.isHalved() && !results.isLoose && (node.op() == "cast" || feedsHalves(*node.output())))
                retypeFloats(node, m_half);
            return;
        }
        for (int position = 0; results.isHalved() && position < countOf(node.inputs()); ++position) {
            const FloatFlow::Kinds kinds = m_flow.ofOperand(node, position);
            const bool isPromoted = kinds.isFree() && m_flow.isScalar(*node.input(position)) &&
                                    definitionOf(node).promotion != Promotion::None;
            if ((kinds.isLoose || kinds.isPinned) && !isPromoted)
                node.setAttribute(autocastAttribute, std::string(dtypeName(m_half)));
        }
    }

    /// A factor is not lost, since it scales before anything is rounded.
    void noteIfLost(const Node& node)
    {
        const Tensor* literal =
            node.op() == op::Constant && !node.outputs().empty() ? node.output()->literal() : nullptr;
        if (!literal || literal->count() != 1 || isComplex(literal->dtype()) || literal->item() == 0 ||
            retypedFloats(*literal, m_half).item() != 0)
            return;
        const auto losesIt = [&](const Use& use) {
            const Node& user = *use.user;
            return m_flow.ofResults(user).isHalved() && !isFused(user) && user.op() != "mul" && user.op() != "div";
        };
        if (std::ranges::any_of(node.output()->uses(), losesIt))
            m_lost.push_back(fmt::format("{} ({:.3g})", node.output()->name(), literal->item()));
    }

    Graph& m_graph;
    NamedTensors& m_inputs;
    DType m_half;
    FloatFlow m_flow;
    std::vector<std::string> m_lost;
};

} // namespace

std::vector<std::string> convertFloats(Graph& graph, NamedTensors& inputs, FloatMode mode)
{
    if (mode.isAutocast) {
        convertToAutocast(graph, inputs, mode.dtype);
    } else if (isHalf(mode.dtype)) {
        return Halving(graph, inputs, mode.dtype).run();
    } else {
        retypeFloats(graph, mode.dtype);
        inputs = retypedFloats(std::move(inputs), mode.dtype);
    }
    return {};
}

void convertFrameToHalf(Node& frame, NamedTensors inputs, DType half)
{
    Halving halving(*frame.graph(), inputs, half);
    for (const Block* block : frame.blocks())
        halving.convertBlock(*block);
    forgetDeclaredFloatTypes(frame);
}

ConvertedModel convertFloatsButInputs(const Graph& graph, NamedTensors samples, FloatMode mode)
{
    std::unique_ptr<Graph> copy = graph.clone();
    std::vector<std::string> notices =
        mode.isAutocast ? convertFloats(*copy, samples, mode) : Halving(*copy, samples, mode.dtype, true).run();
    return {std::move(copy), std::move(samples), std::move(notices)};
}

ConvertedModel convertFloats(std::shared_ptr<const Graph> graph, NamedTensors inputs, std::optional<FloatMode> mode)
{
    if (!mode)
        return {std::move(graph), std::move(inputs)};
    std::unique_ptr<Graph> copy = graph->clone();
    std::vector<std::string> notices = convertFloats(*copy, inputs, *mode);
    return {std::move(copy), std::move(inputs), std::move(notices)};
}

} // namespace backstep
