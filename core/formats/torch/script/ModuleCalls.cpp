#include "core/formats/torch/script/ModuleCalls.h"

#include "core/formats/importing/Liveness.h"
#include "core/ir/Ports.h"

namespace backstep::script {
namespace {

/// The outermost, in the order of their block.
std::vector<Node*> nodesOf(const Graph& graph, const ModuleCall& call, const importing::Liveness& ofResults)
{
    const auto belongs = [&](const Node* node) {
        // A traced constant stands at the start of the graph, and one that an update needs must not draw the call
        // there.
        return node && node->id() >= call.firstNode && node->id() < call.endNode &&
               (node->op() != op::Constant || ofResults.isLive(node));
    };
    for (NodeId id = call.firstNode; id < call.endNode; ++id) {
        const Node* node = graph.node(id);
        if (!node || isHidden(*node) || belongs(node->block()->owner()))
            continue;
        // Tidying has put newer nodes between them.
        const std::vector<Node*>& all = node->block()->nodes();
        return {std::ranges::find_if(all, belongs), std::find_if(all.rbegin(), all.rend(), belongs).base()};
    }
    return {};
}

/// Weights and what a loop reads from outside stay captured, so that their gradients are added up in place.
bool isWorthPassing(const Value& value, const Node& call)
{
    if (!value.node() || value.stored() || value.literal())
        return false;
    for (const Block* block = call.block(); block != value.node()->block(); block = block->owner()->block()) {
        if (ownerOp(*block) == op::While)
            return false;
    }
    return true;
}

void redirectUses(Value* value, Value* replacement, const Block& body, bool inside)
{
    for (const Use& use : std::vector(value->uses())) {
        if ((ancestorIn(body, *use.user) != nullptr) == inside)
            use.user->replaceInput(use.position, replacement);
    }
}

void outline(const std::vector<Node*>& nodes, const ModuleCall& call, const importing::Liveness& ofResults,
             Names& names)
{
    Node* node = nodes[0]->graph()->create(op::Call, {}, {}, 0);
    node->setProvenance(call.provenance);
    node->insertAfter(nodes.back());
    names.wish(node, call.path);
    Block* body = node->blocks()[0];
    for (Node* inner : nodes) {
        inner->detach();
        body->appendNode(inner);
    }
    // The module's own results come before what only an update needs.
    std::vector<Value*> handedOut;
    std::vector<Value*> forUpdates;
    for (const Node* inner : nodes) {
        for (Value* value : inner->outputs()) {
            if (!std::ranges::all_of(value->uses(), [&](const Use& use) { return ancestorIn(*body, *use.user); }))
                (ofResults.isLive(value) ? handedOut : forUpdates).push_back(value);
        }
    }
    handedOut.insert(handedOut.end(), forUpdates.begin(), forUpdates.end());
    for (Value* value : handedOut) {
        Value* result = node->output(body->registerOutput(value));
        redirectUses(value, result, *body, false);
        names.handOut(value, result, call.depth);
    }
    for (Value* captured : capturesOf(*node)) {
        if (!isWorthPassing(*captured, *node))
            continue;
        Value* input = body->addInput();
        redirectUses(captured, input, *body, true);
        node->replaceInput(input->position(), captured);
    }
}

} // namespace

void outlineModuleCalls(Graph& graph, const std::vector<ModuleCall>& calls, Names& names)
{
    // What only an update needs does not decide whether a module becomes a call.
    const importing::Liveness ofResults(graph);
    const auto computes = [&](const Node* node) { return node->op() != op::Constant && ofResults.isLive(node); };
    for (const ModuleCall& call : calls) {
        const std::vector<Node*> nodes = nodesOf(graph, call, ofResults);
        const auto count = std::ranges::count_if(nodes, computes);
        if (count == 1)
            names.wish(*std::ranges::find_if(nodes, computes), call.path);
        else if (count > 1)
            outline(nodes, call, ofResults, names);
    }
}

} // namespace backstep::script
