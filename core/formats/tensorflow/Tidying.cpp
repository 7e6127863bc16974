#include "core/formats/tensorflow/Tidying.h"

#include "core/formats/importing/Builder.h"
#include "core/formats/importing/Liveness.h"
#include "core/runtime/program/Counters.h"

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
    const importing::Liveness liveness(graph, importing::isUpdate, importing::Liveness::UnknownOperators::ArePure);
    Block* root = graph.root();
    liveness.sweep(*root);
    for (int position = countOf(root->inputs()) - 1; position >= 0; --position) {
        if (const Value* input = root->inputs()[position]; input->isParameter() && !liveness.isLive(input))
            root->eraseInput(position);
    }
}

} // namespace backstep::tensorflow
