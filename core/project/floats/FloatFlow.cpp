#include "core/project/floats/FloatFlow.h"

#include "core/ir/Frames.h"
#include "core/jit/Host.h"
#include "core/ops/MixedPrecision.h"
#include "core/ops/Retype.h"
#include "core/project/floats/Casts.h"
#include "core/runtime/program/Inference.h"

#include <cmath>

namespace backstep {
namespace {

constexpr FloatFlow::Kinds ofModel{.isModel = true};
constexpr FloatFlow::Kinds pinned{.isPinned = true};
constexpr FloatFlow::Kinds loose{.isLoose = true};

const Tensor* tensorFor(const Value& input, const NamedTensors& inputs)
{
    const Tensor* given = findTensor(inputs, input.name());
    return given || !input.stored() ? given : &input.stored()->tensor;
}

DType ownFloatTypeOf(const Graph& graph, const std::vector<Type>& types)
{
    std::optional<DType> ofInputs;
    for (const Value* input : graph.root()->inputs()) {
        const Type& type = types[input->id()];
        if (!isRealFloat(type.dtype.value_or(DType::Bool)))
            continue;
        if (input->isParameter())
            return *type.dtype;
        if (!ofInputs && !(type.shape && type.shape->empty()))
            ofInputs = type.dtype;
    }
    return ofInputs.value_or(DType::Float32);
}

} // namespace

std::optional<DType> dtypeSetBy(const Node& node)
{
    const Operator* definition = findOperator(node.op());
    if (!definition)
        return std::nullopt;
    for (const AttributeSpec& spec : definition->attributes) {
        const auto given = node.attributes().find(spec.name);
        if (given == node.attributes().end() && spec.presence != AttributeSpec::Presence::Defaulted)
            continue;
        const Attribute& attribute = given == node.attributes().end() ? spec.value : given->second;
        if (const auto* tensor = std::get_if<Tensor>(&attribute); tensor && spec.name == "value")
            return tensor->dtype();
        if (const auto* name = std::get_if<std::string>(&attribute);
            name && (spec.name == "to" || spec.name == "dtype"))
            return parseDType(*name);
    }
    return std::nullopt;
}

bool overflowsIn(DType half, const Tensor& tensor)
{
    if (!isRealFloat(tensor.dtype()) || traitsOf(half).largest >= traitsOf(tensor.dtype()).largest)
        return false;
    const auto isAlike = [](double before, double after) { return std::isinf(before) == std::isinf(after); };
    return !std::ranges::equal(tensor.toDoubles(), retypedFloats(tensor, half).toDoubles(), isAlike);
}

FloatFlow::Kinds FloatFlow::Kinds::operator|(const Kinds& other) const
{
    return {isModel || other.isModel, isPinned || other.isPinned, isLoose || other.isLoose};
}

FloatFlow::FloatFlow(const Graph& graph, const NamedTensors& inputs, DType half, bool keepsInputsWide)
    : m_half(half),
      m_keepsInputsWide(keepsInputsWide),
      m_types(inferTypes(graph, inputs, *requestHost()).types),
      m_kinds(graph.valueIdLimit())
{
    m_own = ownFloatTypeOf(graph, m_types);
    forEachNode(*graph.root(), [&](const Node& node) {
        const bool changesNothing = node.op() == "cast" && node.inputs().size() == 1 && node.outputs().size() == 1 &&
                                    node.input(0)->node() && dtypeSetBy(node) == m_own &&
                                    m_types[node.input(0)->id()].dtype == m_own;
        for (const Use& use : changesNothing ? usesMeantForOperand(node) : std::vector<Use>())
            m_usesOfSources.emplace(use.user->id(), use.position);
    });
    for (const Value* input : graph.root()->inputs())
        add(*input, ofInput(*input, tensorFor(*input, inputs)));
    visit(*graph.root());
}

FloatFlow::Kinds FloatFlow::ofResults(const Node& node) const
{
    Kinds kinds;
    for (const Value* output : node.outputs())
        kinds = kinds | of(*output);
    return kinds;
}

FloatFlow::Kinds FloatFlow::ofOperand(const Node& node, int position) const
{
    if (!isDataOperand(node, position))
        return {};
    const Value& operand = *node.input(position);
    const bool meansSource = m_usesOfSources.contains({node.id(), position}) && of(operand).isPinned &&
                             ofOperand(*operand.node(), 0).isHalved();
    return meansSource ? ofModel | loose : of(operand);
}

bool FloatFlow::isScalar(const Value& value) const
{
    if (const Tensor* literal = value.literal())
        return literal->rank() == 0;
    return value.node() && m_types[value.id()].shape && m_types[value.id()].shape->empty();
}

bool FloatFlow::isKnownFloat(const Value& value) const
{
    return isFloat(m_types[value.id()].dtype.value_or(DType::Bool));
}

void FloatFlow::add(const Value& value, Kinds kinds)
{
    if (!isFloat(m_types[value.id()].dtype.value_or(DType::Float32)))
        return;
    // There are no complex halves.
    if (isComplex(m_types[value.id()].dtype.value_or(DType::Float32)))
        kinds = pinned;
    Kinds& known = m_kinds[value.id()];
    m_hasChanged = m_hasChanged || (known | kinds) != known;
    known = known | kinds;
}

void FloatFlow::visit(const Block& block)
{
    for (const Node* node : block.nodes()) {
        if (!node->blocks().empty()) {
            visitFrame(*node);
            continue;
        }
        // What an earlier visit of a loop's body found was for less than the loop carries.
        const Kinds kinds = ofNode(*node);
        for (const Value* output : node->outputs()) {
            m_kinds[output->id()] = {};
            add(*output, kinds);
        }
    }
}

/// A loop is visited until what it carries stops growing.
void FloatFlow::visitFrame(const Node& node)
{
    const auto receive = [&](const std::vector<Value*>& ports) {
        for (const Value* port : ports) {
            for (const Value* passed : valuesPassedTo(*port))
                add(*port, of(*passed));
        }
    };
    do {
        for (const Block* block : node.blocks()) {
            receive(block->inputs());
            visit(*block);
        }
        m_hasChanged = false;
        receive(node.blocks().back()->inputs());
    } while (m_hasChanged);
    for (const Value* output : node.outputs())
        m_kinds[output->id()] = {};
    receive(node.outputs());
}

FloatFlow::Kinds FloatFlow::ofInput(const Value& input, const Tensor* given) const
{
    const bool isPythonNumber =
        isScalar(input) && m_types[input.id()].dtype == DType::Float64 && m_own != DType::Float64;
    if (isPythonNumber && !input.isParameter())
        return loose;
    return m_keepsInputsWide || (given && overflowsIn(m_half, *given)) ? ofModel | loose : ofModel;
}

FloatFlow::Kinds FloatFlow::ofNode(const Node& node) const
{
    if (const std::optional<DType> dtype = dtypeSetBy(node)) {
        if (!isFloat(*dtype))
            return {};
        return node.op() == "cast" && !node.inputs().empty() ? ofCast(node, *dtype) : ofSource(node);
    }
    if (node.op() == "cast_like" && node.inputs().size() == 2)
        return ofOperand(node, 1).isHalved() ? ofModel : ofOperand(node, 1);
    const Operator* definition = findOperator(node.op());
    if (!definition)
        return ofModel;
    Kinds kinds;
    for (int position = 0; position < countOf(node.inputs()); ++position)
        kinds = kinds | ofOperand(node, position);
    if (!definition->compute)
        return kinds;

    const bool givesFloats = std::ranges::any_of(node.outputs(), [&](const Value* x) { return isKnownFloat(*x); });
    if (!givesFloats && !definition->passesGradient && !definition->isRandom && node.op() != "detach")
        return {};
    if (const std::optional<DType> dtype = autocastTypeOf(node))
        return dtype == m_half ? ofModel : pinned;
    if (kinds.isPinned)
        return yieldsToHalves(node, *definition) ? ofModel : pinned;
    if (kinds.isModel)
        return ofModel;
    return givesFloats ? loose : kinds;
}

/// For a node with a pinned operand.
bool FloatFlow::yieldsToHalves(const Node& node, const Operator& definition) const
{
    // `x += y` keeps the type of x.
    if (node.provenance().sourceOp == "aten::" + node.op() + '_' && ofOperand(node, 0).isHalved())
        return true;
    bool hasHalves = false;
    bool hasPinnedTensor = false;
    for (int position = 0; position < countOf(node.inputs()); ++position) {
        // Beside a tensor, a scalar does not decide the type.
        const Kinds kinds = isScalar(*node.input(position)) ? Kinds() : ofOperand(node, position);
        hasHalves = hasHalves || kinds.isHalved();
        hasPinnedTensor = hasPinnedTensor || kinds.isPinned;
    }
    // PyTorch refuses a product of two types, so the program must have cast the wider operand down.
    return hasHalves && (!hasPinnedTensor || definition.autocast == AutocastPolicy::Half);
}

FloatFlow::Kinds FloatFlow::ofSource(const Node& node) const
{
    const auto value = node.attributes().find("value");
    const auto* tensor = value == node.attributes().end() ? nullptr : std::get_if<Tensor>(&value->second);
    if (tensor && node.op() == op::Constant && tensor->rank() == 0) {
        const bool isMask = std::abs(tensor->magnitudesIfComplex().item()) == traitsOf(tensor->dtype()).largest;
        return isMask || tensor->dtype() == m_half ? ofModel : loose;
    }
    // Lists of Python numbers are in float64.
    if (dtypeSetBy(node) == DType::Float64 && m_own != DType::Float64)
        return loose;
    if (dtypeSetBy(node) != m_half && (dtypeSetBy(node) != m_own || isFactoryOfFixedType(node)))
        return pinned;
    return tensor && overflowsIn(m_half, *tensor) ? ofModel | loose : ofModel;
}

FloatFlow::Kinds FloatFlow::ofCast(const Node& node, DType to) const
{
    if (to == m_half || (to == m_own && isHalf(to)))
        return ofModel;
    const Kinds operand = ofOperand(node, 0);
    const bool isFromModel = operand.isModel || operand.isPinned;
    const std::string& spelling = node.provenance().sourceOp;
    // The importers add casts of their own, for counts and ranges. A line of source says nothing about those.
    const bool isWritten = isFromModel || spelling == "aten::to" || spelling == "aten::_to_copy";
    const CastWording wording = isWritten ? wordingOf(node) : CastWording::Unclear;
    if (wording == CastWording::NamesType || to != m_own)
        return isFromModel || wording == CastWording::NamesType ? pinned : loose;
    if (wording == CastWording::CopiesType)
        return ofModel;
    if (!isFromModel)
        return loose;
    if (wording == CastWording::MovesOnly)
        return operand.isPinned ? pinned : ofModel;
    // Of two casts around a computation, the first goes up and the second comes back.
    return operand.isPinned ? ofModel : pinned;
}

} // namespace backstep
