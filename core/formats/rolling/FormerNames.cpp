#include "core/formats/rolling/FormerNames.h"

#include "core/formats/rolling/Repeats.h"
#include "core/formats/rolling/Rewrite.h"
#include "core/ir/Cloner.h"
#include "core/ir/DebugInfo.h"
#include "core/ops/Operator.h"

namespace backstep::rolling {
namespace {

/// The first trip's name goes on meaning the first trip, so what stands for all of them gets another.
constexpr const char* allTripsSuffix = ".each";

/// The loops and branches around a node, outermost first, by the block that holds it.
std::vector<Block*> blocksAround(const Node& node)
{
    std::vector<Block*> blocks;
    for (Block* block = node.block(); block->owner(); block = block->owner()->block())
        blocks.insert(blocks.begin(), block);
    return blocks;
}

/// Whether these are the bodies of `loopCount` loops that count from 0, and branches between them.
bool areCountedLoops(const std::vector<Block*>& blocks, int loopCount)
{
    for (const Block* block : blocks) {
        const Node& owner = *block->owner();
        const Tensor* start = owner.inputs().empty() ? nullptr : owner.input(0)->literal();
        const bool counts = owner.op() == op::While && block == owner.blocks()[1] && start &&
                            sameBits(*start, Tensor::scalar(std::int64_t{0}));
        if (!counts && owner.op() != op::If)
            return false;
        loopCount -= counts ? 1 : 0;
    }
    return loopCount == 0 && !blocks.empty();
}

/// Passes `list` through the owner of the first of `blocks`, and gives it as it comes out. The innermost block adds
/// `value` to it, on `trips`.
Value* collectOnTrips(ArrayRef<Block*> blocks, DimsRef trips, Value* list, Value* value)
{
    Block& block = *blocks.front();
    Node& owner = *block.owner();
    const bool isLoop = owner.op() == op::While;
    if (isLoop)
        owner.addInput(list);
    Value* result = isLoop ? owner.outputs().back() : owner.addOutput();
    Value* before = isLoop ? block.inputs().back() : list;
    const Appender atEnd(block, owner.provenance());
    Value* after = blocks.size() > 1 ? collectOnTrips(blocks.slice(1), trips.slice(isLoop ? 1 : 0), before, value)
                                     : atEnd.add(op::ListInsert, {before, value});
    if (isLoop) {
        const Node* branch = atEnd.node(op::If, {atEnd.add("equal", {block.inputs()[0], atEnd.integer(trips[0])})});
        branch->blocks()[0]->replaceOutput(0, after);
        branch->blocks()[1]->replaceOutput(0, before);
        after = branch->output();
    } else {
        owner.blocks()[&block == owner.blocks()[0] ? 1 : 0]->replaceOutput(result->position(), before);
    }
    block.replaceOutput(result->position(), after);
    for (Value* each : {before, after, result})
        each->setType(Type::listOf({}));
    return result;
}

} // namespace

void rollUnrolledFile(Graph& graph)
{
    const SourceLoops source = findRepeats(graph);
    if (source.loops.empty())
        return;
    std::vector<std::pair<NodeId, std::string>> nodeNames;
    std::vector<std::pair<ValueId, std::string>> valueNames;
    forEachNode(*graph.root(), [&](const Node& node) {
        nodeNames.emplace_back(node.id(), node.name());
        for (const Value* value : valuesDefinedBy(node))
            valueNames.emplace_back(value->id(), value->name());
    });
    const Moves moves = rollLoops(graph, source);

    FormerNames former;
    for (const auto& [id, name] : nodeNames) {
        const Instance& instance = moves.nodes[id];
        if (instance.id == id && !instance.trips.empty())
            graph.node(id)->setName(name + allTripsSuffix);
        if (instance.id >= 0 && graph.node(instance.id)->name() != name)
            former.nodes[name] = {instance.id, instance.trips};
    }
    for (const auto& [id, name] : valueNames) {
        const Instance& instance = moves.values[id];
        if (instance.id == id && !instance.trips.empty())
            graph.value(id)->setName(name + allTripsSuffix);
        if (instance.id >= 0 && graph.value(instance.id)->name() != name)
            former.values[name] = {instance.id, instance.trips};
    }
    graph.debugInfo().formerNames = std::make_shared<FormerNames>(std::move(former));
}

bool bringOutOfLoops(Graph& graph, const std::string& name)
{
    const auto& former = graph.debugInfo().formerNames->values;
    const auto found = former.find(name);
    Value* value = found == former.end() || graph.findValue(name) ? nullptr : graph.value(found->second.id);
    if (!value || holdsList(*value))
        return false;
    const std::vector<Block*> blocks = blocksAround(*value->node());
    if (!areCountedLoops(blocks, countOf(found->second.trips)))
        return false;
    Node* empty = graph.create(op::List, {});
    empty->insertBefore(blocks.front()->owner());
    Value* list = collectOnTrips(blocks, found->second.trips, empty->output(), value);
    const Appender atEnd(*graph.root(), value->node()->provenance());
    atEnd.add(op::ListAt, {list, atEnd.integer(0)})->setImportedName(name);
    return true;
}

} // namespace backstep::rolling
