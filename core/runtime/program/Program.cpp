#include "core/runtime/program/Program.h"

#include "core/base/Error.h"

#include <fmt/format.h>

#include <utility>

namespace backstep {
namespace {

using NodeKind = Program::NodeKind;

NodeKind kindOf(const Node& node, const Operator* definition, const std::set<ValueId>& variables)
{
    if (node.op() == op::While)
        return NodeKind::While;
    if (node.op() == op::If)
        return NodeKind::If;
    if (node.op() == op::Call)
        return NodeKind::Call;
    if (node.op() == op::CustomGradient)
        return NodeKind::CustomGradient;
    if (node.outputs().size() == 1 && node.output()->literal() && !variables.contains(node.output()->id()))
        return NodeKind::Literal;
    return definition && !definition->compute ? NodeKind::List : NodeKind::Tensor;
}

bool givesSomeGradient(const Operator* definition)
{
    return !definition || definition->passesGradient;
}

std::string namesOf(const std::vector<Value*>& values)
{
    std::vector<std::string_view> names;
    names.reserve(values.size());
    for (const Value* value : values)
        names.emplace_back(value->name());
    return fmt::format("{}", fmt::join(names, ", "));
}

} // namespace

Program::Program(std::shared_ptr<const Graph> graph, const RunOptions& options, const std::set<ValueId>& variables)
    : m_graph(std::move(graph)), m_slotOfValue(m_graph->valueIdLimit(), noSlot)
{
    addBlock(*m_graph->root(), -1, -1, variables);
    m_firstLiteral = countOf(m_slots);
    for (int index = 0; index < blockCount(); ++index) {
        for (int position = 0; position < m_blocks[index].size(); ++position) {
            if (const NodeInfo& node = m_blocks[index].nodes[position]; node.kind == NodeKind::Literal)
                addSlot(*node.node->output(), index, position + 1);
        }
    }
    m_slots.push_back({m_graph->missing()});
    for (BlockInfo& block : m_blocks)
        link(block);
    chooseLoss(options.loss);
    findLastUses(0, {});
    chooseSources(options.withRespectTo);
    while (spreadVariation(m_blocks.front())) {
    }
}

Slot Program::slotOf(const Value& value) const
{
    if (value.isNone())
        return noSlot;
    return value.isMissing() ? missingSlot() : m_slotOfValue[value.id()];
}

Position Program::gap(int block, int index, Pass pass, Position inside) const
{
    const BlockInfo& info = m_blocks[block];
    inside.pass = info.isInBackward ? Pass::Backward : pass;
    inside.levels.resize(info.depth + 1);
    // A forward block is also seen from the backward block beside it.
    if (info.role == BlockRole::Forward)
        inside.levels.back() = {};
    inside.levels.back().index = index;
    return inside;
}

Slot Program::addSlot(const Value& value, int block, int definedAt)
{
    m_slots.push_back({&value, block, definedAt, definedAt - 1});
    return m_slotOfValue[value.id()] = countOf(m_slots) - 1;
}

int Program::addBlock(const Block& block, int parent, int ownerIndex, const std::set<ValueId>& variables)
{
    const int index = blockCount();
    BlockInfo info{&block, parent, ownerIndex, countOf(m_slots)};
    if (const Node* owner = block.owner()) {
        info.role = roleOf(block);
        info.loopDepth = m_blocks[parent].loopDepth + (owner->op() == op::While ? 1 : 0);
        info.depth = m_blocks[parent].depth + 1;
        info.isReversible =
            m_blocks[parent].isReversible && (info.role == BlockRole::Plain || info.role == BlockRole::LoopBody);
        info.isInBackward = m_blocks[parent].isInBackward || info.role == BlockRole::Backward;
    }
    for (const Value* input : block.inputs())
        info.inputs.push_back(addSlot(*input, index, 0));
    for (const Node* node : block.nodes()) {
        const Operator* definition = findOperator(node->op());
        info.nodes.push_back({node, kindOf(*node, definition, variables), definition});
        if (info.nodes.back().kind != NodeKind::Literal) {
            for (const Value* output : node->outputs())
                addSlot(*output, index, info.size());
        }
    }
    info.endSlot = countOf(m_slots);
    m_blocks.push_back(std::move(info));

    for (int position = 0; position < countOf(block.nodes()); ++position) {
        for (const Block* inner : block.nodes()[position]->blocks()) {
            const int added = addBlock(*inner, index, position, variables);
            m_blocks[index].nodes[position].blocks.push_back(added);
        }
    }
    return index;
}

void Program::link(BlockInfo& block)
{
    const auto slotsOf = [&](const std::vector<Value*>& values, bool isOptional) {
        std::vector<Slot> slots;
        slots.reserve(values.size());
        for (const Value* value : values)
            slots.push_back(value->isNone() && !isOptional ? missingSlot() : slotOf(*value));
        return slots;
    };
    block.outputs = slotsOf(block.block->outputs(), block.role == BlockRole::Backward);
    block.firstControl = controlCount();
    for (NodeInfo& node : block.nodes) {
        node.inputs = slotsOf(node.node->inputs(), node.blocks.empty());
        node.outputs = slotsOf(node.node->outputs(), false);
        if (!node.blocks.empty()) {
            node.captures = slotsOf(capturesOf(*node.node), false);
            node.control = controlCount();
            m_controls.push_back(&node);
        }
        if (node.kind == NodeKind::CustomGradient)
            findResiduals(node);
    }
    block.endControl = controlCount();
}

void Program::findResiduals(NodeInfo& node) const
{
    const auto noteReads = [&](const Node& reader) {
        for (const Value* read : reader.inputs()) {
            // Blocks are numbered in the order of the graph, so those from the backward block on lie inside it.
            if (const Slot slot = slotOf(*read);
                slot != noSlot && !isLiteral(slot) && m_slots[slot].block < node.blocks.back())
                node.residuals.insert(slot);
        }
    };
    const Block& backward = *m_blocks[node.blocks.back()].block;
    noteReads(*backward.returnNode());
    forEachNode(backward, [&](const Node& inner) {
        noteReads(inner);
        for (const Block* nested : inner.blocks())
            noteReads(*nested->returnNode());
    });
}

/// `dyingOutside` are the captures that nothing reads after this block, if it runs only once.
void Program::findLastUses(int index, const std::set<Slot>& dyingOutside)
{
    BlockInfo& block = m_blocks[index];
    std::set<Slot> readLater;
    const auto dies = [&](Slot slot, int position) {
        if (slot == noSlot || isLiteral(slot) || !readLater.insert(slot).second)
            return false;
        if (m_slots[slot].block != index)
            return dyingOutside.contains(slot);
        m_slots[slot].lastUse = position;
        return true;
    };

    for (const Slot output : block.outputs) {
        if (dies(output, block.size()) && m_slots[output].block != index)
            block.dyingCaptures.push_back(output);
    }
    // The body takes the carried values from the predicate, and a gradient is shaped like its input.
    if (index == 0 || block.role == BlockRole::Predicate) {
        for (const Slot input : block.inputs)
            dies(input, block.size());
    }
    if (index == 0)
        dies(m_loss, block.size());
    if (block.role == BlockRole::Forward) {
        for (const Slot residual : ownerOf(block).residuals)
            dies(residual, block.size());
    }

    for (int position = block.size() - 1; position >= 0; --position) {
        NodeInfo& node = block.nodes[position];
        for (const std::vector<Slot>* slots : {&node.outputs, &node.inputs, &node.captures})
            std::ranges::copy_if(*slots, std::back_inserter(node.dying),
                                 [&](Slot slot) { return dies(slot, position); });
        std::set<Slot> dyingInside;
        if (node.kind != NodeKind::While)
            dyingInside.insert(node.dying.begin(), node.dying.end());
        for (const int inner : node.blocks)
            findLastUses(inner, m_blocks[inner].role == BlockRole::Backward ? std::set<Slot>() : dyingInside);
    }
}

void Program::chooseLoss(const std::string& name)
{
    const Block& root = *m_graph->root();
    if (name.empty()) {
        m_loss = root.outputs().empty() ? noSlot : m_blocks.front().outputs.front();
        return;
    }
    const Value* value = m_graph->findValue(name);
    if (!value || !value->node())
        fail("there is no value named {} to be the loss; the outputs are {}", name, namesOf(root.outputs()));
    if (value->node()->block() != &root)
        fail("{} cannot be the loss, as it lies inside {}", name, value->node()->block()->owner()->name());
    m_loss = slotOf(*value);
}

void Program::chooseSources(const std::optional<std::vector<std::string>>& names)
{
    const std::vector<Value*>& inputs = m_graph->root()->inputs();
    for (const std::string& name : names.value_or(std::vector<std::string>())) {
        if (std::ranges::find(inputs, name, &Value::name) == inputs.end())
            fail("there is no input or parameter named {}; there are {}", name, namesOf(inputs));
    }
    for (const Value* input : inputs) {
        const bool isAsked = !names || std::ranges::count(*names, input->name()) > 0;
        if (isAsked && isFloat(input->type().dtype.value_or(DType::Float32))) {
            m_withRespectTo.push_back(slotOf(*input));
            m_slots[slotOf(*input)].isVaried = true;
        }
    }
}

/// Makes one sweep, and says whether it found more. Carried values need several sweeps.
bool Program::spreadVariation(BlockInfo& block)
{
    const auto isVaried = [&](Slot slot) { return slot != noSlot && m_slots[slot].isVaried; };
    bool changed = false;
    const auto receive = [&](const std::vector<Slot>& ports) {
        for (const Slot port : ports) {
            for (const Value* passed : valuesPassedTo(*m_slots[port].value)) {
                if (!isVaried(port) && isVaried(slotOf(*passed)))
                    changed = m_slots[port].isVaried = true;
            }
        }
    };
    receive(block.inputs);
    for (NodeInfo& node : block.nodes) {
        if (!node.blocks.empty() && node.kind != NodeKind::CustomGradient) {
            for (const int inner : node.blocks)
                changed = (m_blocks[inner].isReversible && spreadVariation(m_blocks[inner])) || changed;
            receive(node.outputs);
        } else if (givesSomeGradient(node.definition) && std::ranges::any_of(node.inputs, isVaried)) {
            for (const Slot output : node.outputs)
                m_slots[output].isVaried = true;
        }
        node.isDifferentiated = std::ranges::any_of(node.outputs, isVaried);
    }
    return changed;
}

} // namespace backstep
