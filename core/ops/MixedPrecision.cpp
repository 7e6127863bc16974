#include "core/ops/MixedPrecision.h"

#include "core/base/Error.h"

#include <array>

namespace backstep {
namespace {

/// A cast to half precision that rounds in both passes, as a node of its own would.
prim::Expr roundedBothWays(prim::Expr x, DType half)
{
    return withGradient(narrowed(cast(x, half)), {x}, [dtype = x.dtype()](prim::Expr gradient, prim::Expr) {
        return std::vector{cast(narrowed(gradient), dtype)};
    });
}

/// The bias of `baddbmm` is added inside the kernel of the product.
bool continuesKernelInHalf(const Node& node)
{
    return std::ranges::any_of(node.inputs(), [](const Value* input) {
        return isFused(*input) && isHalf(autocastTypeOf(*input->node()).value_or(DType::Float32));
    });
}

} // namespace

const AttributeSpec* findPrecisionAttribute(std::string_view name)
{
    static const std::array<AttributeSpec, 2> specs{
        {{std::string(autocastAttribute), std::string(autocastOff)}, {std::string(fusedAttribute), std::int64_t{0}}}};
    const auto* found = std::ranges::find(specs, name, &AttributeSpec::name);
    return found == specs.end() ? nullptr : found;
}

bool isFused(const Node& node)
{
    const auto* flag = givenAttribute<std::int64_t>(node, fusedAttribute);
    return flag && *flag != 0;
}

bool isFused(const Value& value)
{
    return value.node() && isFused(*value.node());
}

std::optional<DType> autocastTypeOf(const Node& node)
{
    const std::optional<DType> dtype = givenDType(node, autocastAttribute);
    return dtype && isFloat(*dtype) ? dtype : std::nullopt;
}

bool isDataOperand(const Node& node, int position)
{
    return definitionOf(node).roleOf(position) != Port::Role::Control;
}

std::vector<int> positionsToAutocast(const Node& node, ArrayRef<std::optional<AutocastOperand>> operands)
{
    const std::optional<DType> target = autocastTypeOf(node);
    std::vector<int> positions;
    for (int position = 0; target && position < countOf(operands); ++position) {
        if (operands[position] && isRealFloat(operands[position]->dtype) && isDataOperand(node, position))
            positions.push_back(position);
    }
    // PyTorch's autocast leaves float64 alone.
    if (std::ranges::all_of(positions, [&](int position) { return operands[position]->dtype == DType::Float64; }))
        return {};
    // A scalar beside a tensor takes the tensor's type by promotion.
    const bool hasAxes = std::ranges::any_of(positions, [&](int position) { return operands[position]->hasAxes; });
    std::erase_if(positions, [&](int position) {
        const AutocastOperand& operand = *operands[position];
        if (isHalf(*target))
            return operand.dtype == target || (hasAxes && !operand.hasAxes);
        return traitsOf(operand.dtype).packedSize >= traitsOf(*target).packedSize;
    });
    return positions;
}

std::vector<prim::Expr> autocastOperands(const Node& node, std::vector<prim::Expr> operands)
{
    const auto given = node.attributes().find(autocastAttribute);
    if (given == node.attributes().end())
        return operands;
    const std::optional<DType> target = autocastTypeOf(node);
    if (const auto* name = std::get_if<std::string>(&given->second); name && !target && *name != autocastOff)
        fail("attribute 'autocast' must be float16, bfloat16, float32, float64 or off, but is '{}'", *name);
    std::vector<std::optional<AutocastOperand>> known(operands.size());
    for (std::size_t position = 0; position < operands.size(); ++position) {
        if (const prim::Expr x = operands[position]; x.defined())
            known[position] = {x.dtype(), x.rank() > 0};
    }
    for (const int position : positionsToAutocast(node, known)) {
        prim::Expr& x = operands[position];
        const bool isRounded = isHalf(*target) && x.rank() > 0;
        x = isRounded ? roundedBothWays(x, *target) : cast(x, *target);
    }
    return operands;
}

void applyAutocast(Node& node, std::optional<DType> half)
{
    const Operator* definition = findOperator(node.op());
    if (!definition || !definition->compute || node.attributes().contains(autocastAttribute))
        return;
    const bool isWidest = definition->autocast == AutocastPolicy::Widest;
    if (isWidest && !continuesKernelInHalf(node))
        return;
    const bool isWide = definition->autocast == AutocastPolicy::Float32;
    node.setAttribute(autocastAttribute, std::string(half ? dtypeName(isWide ? DType::Float32 : *half) : autocastOff));
}

void applyAutocastSince(Graph& graph, NodeId first, std::optional<DType> half)
{
    for (NodeId id = first; id < graph.nodeIdLimit(); ++id) {
        if (Node* node = graph.node(id))
            applyAutocast(*node, half);
    }
}

} // namespace backstep
