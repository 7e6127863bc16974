#include "core/project/editing/Edit.h"

#include "core/base/Limits.h"
#include "core/ir/Cloner.h"
#include "core/ir/Lint.h"
#include "core/ir/Ports.h"
#include "core/ir/Text.h"
#include "core/project/editing/Draft.h"
#include "core/project/editing/Surgery.h"

namespace backstep {
namespace {

void removeUnreadConstants(Draft& draft, const Graph& before)
{
    const Graph& graph = draft.graph();
    for (NodeId id = before.nodeIdLimit() - 1; id >= 0; --id) {
        Node* node = graph.node(id);
        const Value* was = node && isConstant(*node) ? before.value(node->output()->id()) : nullptr;
        const bool wasPlacedByHand = draft.project.arrangement.positions.contains({Anchor::Kind::Node, id});
        if (was && !was->uses().empty() && node->output()->uses().empty() && !wasPlacedByHand)
            node->destroy();
    }
}

bool isSameAttribute(const Attribute& left, const Attribute& right)
{
    const auto isSame = [&]<typename T>(const T& one) {
        const T* other = std::get_if<T>(&right);
        if constexpr (std::is_same_v<T, Tensor>)
            return other && ((one.buffer() == other->buffer() && one.sharedLayout() == other->sharedLayout()) ||
                             sameBits(one, *other));
        else
            return other && one == *other;
    };
    return std::visit(isSame, left);
}

bool computesAsBefore(const Node& node, const Node& was)
{
    const auto isSameInput = [](const Value* one, const Value* other) {
        return one->id() == other->id() && one->type() == other->type();
    };
    const auto isSameEntry = [](const auto& one, const auto& other) {
        return one.first == other.first && isSameAttribute(one.second, other.second);
    };
    return std::ranges::equal(node.inputs(), was.inputs(), isSameInput) &&
           std::ranges::equal(node.attributes(), was.attributes(), isSameEntry);
}

/// The types that a file declared for results hold only for what computed them then.
void forgetStaleTypes(const Graph& graph, const Graph& before)
{
    std::vector<const Node*> pending;
    for (NodeId id = 0; id < before.nodeIdLimit(); ++id) {
        if (graph.node(id) && !computesAsBefore(*graph.node(id), *before.node(id)))
            pending.push_back(graph.node(id));
    }
    std::vector<bool> isSeen(graph.nodeIdLimit());
    while (!pending.empty()) {
        const Node* node = isHidden(*pending.back()) ? pending.back()->block()->owner() : pending.back();
        pending.pop_back();
        if (!node || isSeen[node->id()])
            continue;
        isSeen[node->id()] = true;
        for (Value* value : valuesDefinedBy(*node)) {
            if (const Value* was = before.value(value->id()); was && was->type() == value->type())
                value->setType({});
            for (const Use& use : value->uses())
                pending.push_back(use.user);
        }
    }
}

/// Graph text could not hold more, so the project could be saved but not opened.
void requireShallow(const Block& block, int depth)
{
    if (depth > limits::blockNesting && !block.nodes().empty())
        fail("blocks nest only {} deep", limits::blockNesting);
    for (const Node* node : block.nodes()) {
        for (const Block* nested : node->blocks())
            requireShallow(*nested, depth + 1);
    }
}

void keepFittingInputs(Project& project, const Graph& before)
{
    for (NamedTensor& entry : std::exchange(project.inputs, {})) {
        const Value* input = findModelInput(*project.graph, entry.name);
        if (!input)
            continue;
        const Value* was = before.value(input->id());
        try {
            if (was && was->type() != input->type())
                entry.tensor = fitArray(entry.tensor, entry.name, input->type()).tensor;
        } catch (const Error&) {
            continue;
        }
        project.inputs.push_back(std::move(entry));
    }
}

void keepValidOptions(RunOptions& options, const Graph& graph)
{
    if (const Value* loss = graph.findValue(options.loss); !loss || loss->node()->block() != graph.root())
        options.loss.clear();
    if (!options.withRespectTo)
        return;
    std::erase_if(*options.withRespectTo, [&](const std::string& name) { return !findModelInput(graph, name); });
    if (options.withRespectTo->empty())
        options.withRespectTo.reset();
}

/// A position means nothing in another block.
void forgetPositionsOfMoved(Project& project, const Project& before)
{
    for (const auto& [anchor, position] : before.arrangement.positions) {
        const auto kept = project.arrangement.positions.find(anchor);
        if (anchor.kind == Anchor::Kind::Entry || kept == project.arrangement.positions.end() ||
            kept->second != position)
            continue;
        const Node* was = before.graph->node(anchor.id);
        if (was && idOf(*project.graph->node(anchor.id)->block()) != idOf(*was->block()))
            project.arrangement.positions.erase(kept);
    }
}

/// What follows from any change of the graph, so that no edit need think of it.
void settle(Draft& draft, const Project& before)
{
    const Graph& graph = draft.graph();
    if (const std::vector<Problem> problems = lint(graph); !problems.empty())
        fail("{}", problems.front().message);
    requireShallow(*graph.root(), 1);
    if (!draft.keepsUnreadConstants)
        removeUnreadConstants(draft, *before.graph);
    forgetStaleTypes(graph, *before.graph);
    keepFittingInputs(draft.project, *before.graph);
    keepValidOptions(draft.project.options, graph);
    draft.reanchor(
        [&](const Anchor& anchor) { return isAnchored(anchor, graph) ? std::optional(anchor) : std::nullopt; });
    forgetPositionsOfMoved(draft.project, before);
}

} // namespace

Edited applyEdit(const Project& project, const Edit& edit)
{
    Draft draft(project);
    Created created = edit.change(draft);
    if (draft.project.graph != project.graph)
        settle(draft, project);
    const Graph& graph = *draft.project.graph;
    std::erase_if(created.nodes, [&](NodeId id) { return !graph.node(id); });
    std::erase_if(created.values, [&](ValueId id) { return !graph.value(id); });
    return {std::move(draft.project), std::move(created)};
}

} // namespace backstep
