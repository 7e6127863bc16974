#include "core/formats/onnx/export/Decisions.h"

#include "core/ops/BeyondOnnx.h"

namespace backstep::onnx {
namespace {

using Settled = std::optional<std::int64_t>;

Settled combined(const std::string& op, Settled left, Settled right)
{
    if (op == "and" && (left == 0 || right == 0))
        return 0;
    if (op == "or" && (left == 1 || right == 1))
        return 1;
    if (!left || !right)
        return std::nullopt;
    const std::map<std::string_view, bool> tests{{"and", true},
                                                 {"or", false},
                                                 {"equal", left == right},
                                                 {"less", left < right},
                                                 {"less_or_equal", left <= right},
                                                 {"greater", left > right},
                                                 {"greater_or_equal", left >= right}};
    return tests.contains(op) ? Settled(tests.at(op)) : std::nullopt;
}

Settled settledValue(const Value* value, const Forms& forms, int depth)
{
    constexpr int deepest = 10;
    if (const Tensor* literal = value->literal())
        return literal->rank() == 0 && !isFloat(literal->dtype()) ? Settled(literal->toInts().front()) : std::nullopt;
    const Node* node = value->node();
    if (!node || node->inputs().empty() || node->input(0)->isNone() || depth > deepest)
        return std::nullopt;
    const Value* first = node->input(0);
    if (node->op() == "dtype_code" && forms.of(first).dtype)
        return dtypeCode(*forms.of(first).dtype);
    if (node->op() == "size" && first->node()->op() == "shape" && first->node()->attributes().empty())
        return forms.of(first->node()->input(0)).rank;
    if (node->op() == "not")
        return combined("equal", settledValue(first, forms, depth + 1), 0);
    if (node->inputs().size() != 2 || forms.of(value).dtype != DType::Bool)
        return std::nullopt;
    return combined(node->op(), settledValue(first, forms, depth + 1), settledValue(node->input(1), forms, depth + 1));
}

} // namespace

const Block* settledBranch(const Node& node, const Forms& forms)
{
    const Settled condition = node.op() == op::If ? settledValue(node.input(0), forms, 0) : std::nullopt;
    return condition ? node.blocks()[*condition != 0 ? 0 : 1] : nullptr;
}

} // namespace backstep::onnx
