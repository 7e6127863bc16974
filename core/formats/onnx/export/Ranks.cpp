#include "core/formats/onnx/export/Ranks.h"

#include "core/formats/onnx/export/Operators.h"
#include "core/formats/onnx/export/Signatures.h"
#include "core/ops/Operator.h"

namespace backstep::onnx {
namespace {

using Count = std::optional<int>;

Count sumOf(Count left, Count right, int sign = 1)
{
    return left && right && *left + sign * *right >= 0 ? Count(*left + sign * *right) : std::nullopt;
}

bool isSet(const Node& node, std::string_view flag)
{
    return std::get<std::int64_t>(Operation::settingOf(node, flag)) != 0;
}

class RankRules {
public:
    RankRules(const Node& node, const Forms& forms) : m_node(node), m_op(node.op()), m_forms(forms) {}

    Count ofTensors() const
    {
        if (definitionOf(m_node).isElementwise)
            return broadcastRank();
        const Signature& signature = *signatureOf(m_op);
        if (signature.rank || signature.changesRank)
            return signature.rank ? signature.rank : ofShapes();
        if (definitionOf(m_node).kind == OperatorKind::Reduction && !isSet(m_node, "keepdims"))
            return hasInput(1) && length(1) != 0           ? sumOf(rank(0), length(1), -1)
                   : isSet(m_node, "noop_with_empty_axes") ? rank(0)
                                                           : 0;
        return rank(0);
    }

    Count ofLists() const
    {
        if (m_op == op::ListConcat)
            return sumOf(rank(0), isSet(m_node, "new_axis") ? 1 : 0);
        if (m_op == op::ListSplit && !isSet(m_node, "keepdims"))
            return hasInput(1) ? std::nullopt : sumOf(rank(0), 1, -1);
        return rank(m_op == op::ListInsert ? 1 : 0);
    }

private:
    bool hasInput(int position) const
    {
        return position < countOf(m_node.inputs()) && !m_node.input(position)->isNone();
    }
    Count rank(int position) const
    {
        return hasInput(position) ? m_forms.of(m_node.input(position)).rank : std::nullopt;
    }
    Count length(int position) const { return hasInput(position) ? lengthOf(m_node.input(position), 0) : std::nullopt; }

    /// Of a list of sizes or axes.
    Count lengthOf(const Value* value, int depth) const
    {
        constexpr int deepest = 6;
        if (const auto sizes = m_forms.inferred(value).sizes())
            return static_cast<int>(elementCount(*sizes));
        const Node& node = *value->node();
        if (m_forms.of(value).rank == 0)
            return 1;
        if (node.op() == "shape" && node.attributes().empty())
            return m_forms.of(node.input(0)).rank;
        if (depth == deepest ||
            (node.op() != "concat" && node.op() != "cast" && node.op() != "unsqueeze" && node.op() != "reshape"))
            return std::nullopt;
        Count total = 0;
        for (const Value* part :
             ArrayRef<Value*>(node.inputs()).slice(0, node.op() == "concat" ? node.inputs().size() : 1))
            total = sumOf(total, lengthOf(part, depth + 1));
        return total;
    }

    Count broadcastRank() const
    {
        Count largest = 0;
        for (int position = 0; position < countOf(m_node.inputs()) && largest; ++position) {
            if (hasInput(position))
                largest = rank(position) ? std::max(largest, rank(position)) : std::nullopt;
        }
        return largest;
    }

    Count ofShapes() const
    {
        if (m_op == op::Constant)
            return m_node.output()->literal()->rank();
        if (m_op == "reshape" || m_op == "constant_of_shape")
            return length(m_op == "reshape" ? 1 : 0);
        if (m_op == "expand")
            return rank(0) && length(1) ? std::max(rank(0), length(1)) : std::nullopt;
        if (m_op == "unsqueeze" || (m_op == "squeeze" && !isSet(m_node, "where_one")))
            return sumOf(rank(0), length(1), m_op == "squeeze" ? -1 : 1);
        if (m_op == "gather")
            return sumOf(sumOf(rank(0), rank(1)), 1, -1);
        if (m_op == "argmax" || m_op == "argmin")
            return sumOf(rank(0), isSet(m_node, "keepdims") ? 0 : 1, -1);
        if (m_op == "matmul")
            return sumOf(broadcastRank(), rank(0) == 1 || rank(1) == 1 ? 1 : 0, -1);
        if (m_op == "index" && m_node.inputs().size() == 2 && m_forms.of(m_node.input(1)).dtype == DType::Bool)
            return sumOf(sumOf(rank(0), 1), rank(1), -1);
        return std::nullopt;
    }

    const Node& m_node;
    const std::string& m_op;
    const Forms& m_forms;
};

} // namespace

std::optional<int> resultRank(const Node& node, const Forms& forms)
{
    return definitionOf(node).compute ? RankRules(node, forms).ofTensors() : RankRules(node, forms).ofLists();
}

} // namespace backstep::onnx
