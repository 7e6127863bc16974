#include "core/formats/tensorflow/Tidying.h"

#include "core/formats/importing/Builder.h"
#include "core/formats/importing/Liveness.h"
#include "core/ops/Checks.h"
#include "core/runtime/program/Counters.h"

#include <set>

namespace backstep::tensorflow {
namespace {

bool countAlike(const Node& loop, int first, int second)
{
    const Tensor* left = loop.input(first)->literal();
    const Tensor* right = loop.input(second)->literal();
    return left && right && sameBits(*left, *right) && counterStep(loop, first) &&
           counterStep(loop, first) == counterStep(loop, second);
}

/// Leaves the counter at `position` unread, if a later one counts alike.
void giveWayToTwin(const Node& loop, int position)
{
    for (int twin = position + 1; twin < countOf(loop.inputs()); ++twin) {
        if (!countAlike(loop, position, twin))
            continue;
        for (const Block* block : loop.blocks())
            block->inputs()[position]->replaceAllUsesWith(block->inputs()[twin]);
        loop.output(position)->replaceAllUsesWith(loop.output(twin));
        return;
    }
}

/// Turns `t < a and t < b` into `t < min(a, b)`.
void joinBounds(Node& loop, importing::Names& names)
{
    Block* predicate = loop.blocks()[0];
    const Node* both = predicate->outputs().front()->node();
    if (both->op() != "and" || both->inputs().size() != 2)
        return;
    Node* comparison = both->input(0)->node();
    const Node* other = both->input(1)->node();
    const auto isTestOfCounter = [&](const Node* node) {
        return node->op() == "less" && node->block() == predicate && asCounterTest(loop, *node) &&
               node->input(0) == comparison->input(0) && node->output()->uses().size() == 1;
    };
    if (!isTestOfCounter(comparison) || !isTestOfCounter(other))
        return;
    for (const Value* bound : {comparison->input(1), other->input(1)}) {
        if (Node* literal = bound->node(); literal->block() == predicate) {
            literal->detach();
            literal->insertBefore(&loop);
        }
    }
    const importing::Builder build(loop.block(), names, "while", loop.provenance());
    Node* least = build.add("trip_limit", "min", {comparison->input(1), other->input(1)})->node();
    least->detach();
    least->insertBefore(&loop);
    comparison->replaceInput(1, least->output());
    predicate->replaceOutput(0, comparison->output());
}

/// What a run needs in order to compute `value`.
std::vector<Value*> sourcesOf(const Value& value)
{
    const Node* node = value.isBlockInput() ? value.node()->block()->owner() : value.node();
    const int position = value.position();
    if (!node)
        return {};
    const std::vector<Block*>& blocks = node->blocks();
    if (node->op() == op::While)
        return {node->input(position), blocks[1]->outputs()[position], blocks[0]->outputs().front(),
                node->output(position)};
    if (node->op() == op::If)
        return {node->input(0), blocks[0]->outputs()[position], blocks[1]->outputs()[position]};
    if (node->op() == op::Call)
        return {value.isBlockInput() ? node->input(position) : blocks[0]->outputs()[position]};
    return node->inputs();
}

class Sweeper {
public:
    explicit Sweeper(Graph& graph) : m_graph(graph), m_isLive(graph.valueIdLimit())
    {
        std::vector<Value*> waiting = graph.root()->outputs();
        forEachNode(*graph.root(), [&](const Node& node) {
            if (isCheck(node) || importing::isUpdate(node))
                keepCheck(node, waiting);
        });
        while (!waiting.empty()) {
            const Value* value = waiting.back();
            waiting.pop_back();
            if (!value->node() || isLive(value))
                continue;
            m_isLive[value->id()] = true;
            std::ranges::copy(sourcesOf(*value), std::back_inserter(waiting));
        }
    }

    bool isLive(const Value* value) const { return m_isLive[value->id()]; }

    void sweep(const Block& block)
    {
        for (Node* node : std::vector(block.nodes().rbegin(), block.nodes().rend())) {
            if (!m_checking.contains(node) &&
                std::ranges::none_of(node->outputs(), [&](const Value* output) { return isLive(output); }))
                node->destroy();
            else if (!node->blocks().empty())
                sweepWithin(*node);
        }
    }

private:
    /// Keeps it, the nodes around it, and what decides whether it runs.
    void keepCheck(const Node& check, std::vector<Value*>& needed)
    {
        for (const Node* node = &check; node && m_checking.insert(node).second; node = node->block()->owner()) {
            if (node->op() == op::While)
                needed.push_back(node->blocks()[0]->outputs().front());
            else if (node->op() != op::Call)
                needed.insert(needed.end(), node->inputs().begin(), node->inputs().end());
        }
    }

    void sweepWithin(const Node& node)
    {
        Block* last = node.blocks().back();
        const bool loops = node.op() == op::While;
        for (int position = countOf(node.outputs()) - 1; position >= 0; --position) {
            if (!isLive(node.output(position)) && loops)
                last->replaceOutput(position, m_graph.missing());
            else if (!isLive(node.output(position)))
                last->eraseOutput(position);
        }
        for (const Block* block : node.blocks())
            sweep(*block);
        for (int position = countOf(last->inputs()) - 1; position >= 0; --position) {
            if (!isLive(loops ? node.output(position) : last->inputs()[position]))
                last->eraseInput(position);
        }
    }

    Graph& m_graph;
    std::vector<bool> m_isLive;
    std::set<const Node*> m_checking;
};

} // namespace

void mergeCounters(Graph& graph, importing::Names& names)
{
    std::vector<Node*> loops;
    forEachNode(*graph.root(), [&](Node& node) {
        if (node.op() == op::While && node.inputs().size() > 1)
            loops.push_back(&node);
    });
    for (Node* loop : loops) {
        for (int position = 0; position < countOf(loop->inputs()); ++position)
            giveWayToTwin(*loop, position);
        joinBounds(*loop, names);
    }
}

void removeDeadCode(Graph& graph)
{
    Sweeper sweeper(graph);
    Block* root = graph.root();
    sweeper.sweep(*root);
    for (int position = countOf(root->inputs()) - 1; position >= 0; --position) {
        if (const Value* input = root->inputs()[position]; input->isParameter() && !sweeper.isLive(input))
            root->eraseInput(position);
    }
}

} // namespace backstep::tensorflow
