#include "core/formats/torch/script/Tidy.h"

#include "core/formats/importing/Liveness.h"
#include "core/ops/BeyondOnnx.h"

#include <ranges>

namespace backstep::script {
namespace {

/// Nodes that cost nothing and cannot fail, so that it does no harm to run them on both paths.
bool isHarmless(const Node* node)
{
    constexpr std::string_view harmless[] = {"constant", "shape", "size", "not", "and", "or", "dtype_code"};
    const auto isCount = [](const Value* value) {
        return value->literal() ? value->literal()->rank() == 0 : value->node() && value->node()->op() == "size";
    };
    const bool comparesCounts = node->op() == "equal" && std::ranges::all_of(node->inputs(), isCount);
    return comparesCounts || std::ranges::find(harmless, node->op()) != std::end(harmless);
}

std::optional<bool> literalTruth(const Value* value)
{
    const Tensor* literal = value->literal();
    if (!literal || literal->dtype() != DType::Bool || literal->rank() != 0)
        return std::nullopt;
    return literal->item() != 0;
}

class BranchSimplifier {
public:
    explicit BranchSimplifier(Node& branch) : m_branch(branch), m_condition(branch.input(0)) {}

    void run()
    {
        int raiseCount = 0;
        for (const Block* block : m_branch.blocks()) {
            for (const Node* node : block->nodes()) {
                const bool raises = node->op() == op::Raise && (node->inputs().empty() || node->input(0)->isNone());
                raiseCount += raises ? 1 : 0;
                if (!raises && !isHarmless(node))
                    return;
            }
        }
        const auto isLogic = [&](const Value* output) {
            return literalTruth(resultOf(0, *output)) || literalTruth(resultOf(1, *output));
        };
        if (!std::ranges::all_of(m_branch.outputs(), isLogic) || (raiseCount == 0 && m_branch.outputs().empty()))
            return;
        for (const int side : {0, 1})
            hoist(side);
        for (Value* output : m_branch.outputs())
            output->replaceAllUsesWith(choose(resultOf(0, *output), resultOf(1, *output)));
    }

private:
    Value* resultOf(int side, const Value& output) const
    {
        return m_branch.blocks()[side]->outputs()[output.position()];
    }

    Value* insert(std::string_view op, ArrayRef<Value*> inputs) const
    {
        Node* node = m_branch.graph()->create(op, inputs);
        node->setProvenance(m_branch.provenance());
        node->insertBefore(&m_branch);
        return node->output();
    }

    Value* takes(int side) const
    {
        if (side == 0)
            return m_condition;
        return m_condition->node()->op() == "not" ? m_condition->node()->input(0) : insert("not", {m_condition});
    }

    void hoist(int side)
    {
        for (Node* node : std::vector(m_branch.blocks()[side]->nodes())) {
            if (node->op() == op::Raise && node->inputs().empty())
                node->addInput(takes(side));
            else if (node->op() == op::Raise)
                node->replaceInput(0, takes(side));
            node->detach();
            node->insertBefore(&m_branch);
        }
    }

    Value* choose(Value* ifTrue, Value* ifFalse) const
    {
        const int knownSide = literalTruth(ifTrue) ? 0 : 1;
        const bool known = *literalTruth(knownSide == 0 ? ifTrue : ifFalse);
        Value* other = knownSide == 0 ? ifFalse : ifTrue;
        Value* test = takes(known ? knownSide : 1 - knownSide);
        return literalTruth(other) == !known ? test : insert(known ? "or" : "and", {test, other});
    }

    Node& m_branch;
    Value* m_condition;
};

void simplifyBlock(const Block& block)
{
    for (Node* node : std::vector(block.nodes())) {
        for (const Block* inner : node->blocks())
            simplifyBlock(*inner);
        if (node->op() == op::If)
            BranchSimplifier(*node).run();
        const auto isEmpty = [](const Block* inner) { return inner->nodes().empty(); };
        const auto isUnused = [](const Value* output) { return output->uses().empty(); };
        if (node->op() == op::If && std::ranges::all_of(node->blocks(), isEmpty) &&
            std::ranges::all_of(node->outputs(), isUnused))
            node->destroy();
    }
}

} // namespace

void removeDeadNodes(Graph& graph)
{
    importing::Liveness(graph, importing::isUpdate).sweep(*graph.root());
}

void simplifyBranches(Graph& graph)
{
    simplifyBlock(*graph.root());
}

} // namespace backstep::script
