#include "core/formats/torch/script/Evaluator.h"

namespace backstep::script {

Evaluator::Bookmark Evaluator::bookmark() const
{
    return {m_builder, m_builder.block()->nodes().size(), m_heap.depth(), m_frame->variables, m_isGradEnabled};
}

void Evaluator::rollBack(const Bookmark& mark)
{
    m_builder = mark.builder;
    while (m_builder.block()->nodes().size() > mark.nodeCount)
        m_builder.block()->nodes().back()->destroy();
    while (m_heap.depth() > mark.heapDepth)
        m_heap.pop();
    m_frame->variables = mark.variables;
    m_isGradEnabled = mark.isGradEnabled;
}

Evaluator::Path Evaluator::explore(Block* block, const std::function<void()>& action)
{
    const Bookmark start = bookmark();
    const Place place = m_place;
    m_heap.spend(start.variables.size() / 8);
    Path path{.block = block};
    m_heap.push();
    moveTo(block);
    try {
        action();
        if (m_isGradEnabled != start.isGradEnabled)
            fail("a branch or a loop that leaves gradients switched on or off is not supported");
    } catch (const Raised&) {
        path.hasRaised = true;
    }
    while (m_heap.depth() > start.heapDepth)
        path.layer = m_heap.pop();
    path.variables = std::move(m_frame->variables);
    rollBack(start);
    m_place = place;
    return path;
}

void Evaluator::revisit(Path& path, const std::function<void()>& action)
{
    Block* const outside = m_builder.block();
    std::swap(m_frame->variables, path.variables);
    m_heap.push(std::move(path.layer));
    moveTo(path.block);
    action();
    moveTo(outside);
    path.layer = m_heap.pop();
    std::swap(m_frame->variables, path.variables);
}

void Evaluator::findSlots(const Path& path, std::vector<Slot>& slots) const
{
    const auto addSlot = [&](const std::string& variable, int cell) {
        const auto isIt = [&](const Slot& slot) { return slot.variable == variable && slot.cell == cell; };
        if (std::ranges::none_of(slots, isIt))
            slots.push_back({variable, cell});
    };
    for (const auto& [name, before] : m_frame->variables) {
        const auto after = path.variables.find(name);
        if (after != path.variables.end() && !identical(before, after->second))
            addSlot(name, -1);
    }
    for (const auto& [id, after] : path.layer.cells) {
        const Cell* before = m_heap.find(id);
        if (before && (before->doubt != after.doubt || (!before->view && !identical(before->content, after.content))))
            addSlot({}, id);
    }
}

Symbol Evaluator::readSlot(const Slot& slot) const
{
    if (slot.cell < 0)
        return m_frame->variables.at(slot.variable);
    // A view has no content of its own to carry, only doubt.
    return m_heap.at(slot.cell).view ? Symbol() : m_heap.at(slot.cell).content;
}

std::vector<Value*> Evaluator::flattenSlots(const std::vector<Slot>& slots)
{
    std::vector<Value*> values;
    for (const Slot& slot : slots)
        slot.form.flatten(m_heap, readSlot(slot), values);
    return values;
}

void Evaluator::bindSlots(const std::vector<Slot>& slots, ArrayRef<Value*> values, Names::Strength strength,
                          const std::string& suffix)
{
    std::size_t position = 0;
    for (const Slot& slot : slots) {
        std::string name = slot.cell >= 0 ? m_heap.at(slot.cell).name : pythonName(slot.variable, m_place);
        if (slot.cell < 0 && !m_place.isUsers() && m_place.line > 0)
            name.clear();
        const Symbol value = slot.form.rebuild(m_heap, [&](const std::string& path) {
            if (!name.empty())
                m_names.wish(values.at(position), name + path + suffix,
                             path.empty() ? strength : Names::Strength::Derived, m_frame->moduleDepth);
            return values.at(position++);
        });
        if (slot.cell < 0) {
            m_frame->variables[slot.variable] = value;
            if (value.tag >= 0 && !slot.form.same)
                m_heap.edit(value.tag).name = name;
            continue;
        }
        Cell& cell = m_heap.edit(slot.cell);
        cell.doubt = slot.doubt;
        if (!cell.view)
            cell.content = cell.role == Cell::Role::Data && value.tag >= 0 ? m_heap.at(value.tag).content : value;
    }
}

Symbol Evaluator::truthOf(const Symbol& value)
{
    Symbol truth = m_heap.resolve(value);
    if (truth.kind == Symbol::Kind::Bool)
        return truth;
    if (!truth.isTensor())
        fail("a condition is {}", describe(truth));
    return apply({"aten::Bool", {value}});
}

void Evaluator::assume(ValueId condition, bool truth)
{
    for (bool goesOn = true; goesOn; truth = !truth) {
        m_heap.top().truths[condition] = truth;
        if (const auto test = m_rankTests.find(condition);
            test != m_rankTests.end() && test->second.holdsIfTrue == truth)
            m_heap.top().ranks[test->second.tensor] = test->second.rank;
        goesOn = m_negations.contains(condition) && m_negations.at(condition) < condition;
        condition = goesOn ? m_negations.at(condition) : condition;
    }
}

void Evaluator::branch(const Symbol& condition, const std::function<void()>& ifTrue,
                       const std::function<void()>& ifFalse)
{
    const Symbol truth = truthOf(condition);
    if (!truth.value) {
        (truth.integer != 0 ? ifTrue : ifFalse)();
        return;
    }
    Node* node = m_builder.append(op::If, {truth.value}, {}, 0);
    std::array<Path, 2> paths;
    for (const int side : {0, 1}) {
        paths[side] = explore(node->blocks()[side], [&] {
            const Bookmark start = bookmark();
            try {
                assume(truth.value->id(), side == 0);
                (side == 0 ? ifTrue : ifFalse)();
            } catch (const Error& error) {
                // The run may never come this way, so only one that does is stopped.
                rollBack(start);
                apply({"prim::RaiseException", {Symbol::ofString(error.what())}, {{"refusal", Symbol::ofBool(true)}}});
            }
        });
    }
    if (!paths[0].hasRaised && !paths[1].hasRaised) {
        joinBranches(*node, paths);
        return;
    }

    // Only one path gets past the node, so it goes on outside.
    Path& survivor = paths[paths[0].hasRaised ? 1 : 0];
    if (survivor.hasRaised)
        throw Raised();
    for (Node* inner : std::vector(survivor.block->nodes())) {
        inner->detach();
        m_builder.block()->appendNode(inner);
    }
    m_heap.absorb(std::move(survivor.layer));
    m_frame->variables = std::move(survivor.variables);
}

void Evaluator::joinBranches(Node& node, std::array<Path, 2>& paths)
{
    for (const auto& [name, value] : paths[0].variables) {
        if (paths[1].variables.contains(name))
            m_frame->variables.try_emplace(name, special(Special::Undefined));
    }
    std::vector<Slot> slots;
    for (const Path& path : paths)
        findSlots(path, slots);
    for (Path& path : paths) {
        revisit(path, [&] {
            for (Slot& slot : slots) {
                const Form form = Form::of(m_heap, readSlot(slot));
                slot.form = &path == paths.data() ? form : Form::unify(slot.form, form);
                if (slot.cell >= 0 && slot.doubt.empty())
                    slot.doubt = m_heap.at(slot.cell).doubt;
            }
        });
    }
    for (Path& path : paths) {
        revisit(path, [&] {
            const std::vector<Value*> values = flattenSlots(slots);
            while (node.outputs().size() < values.size())
                node.addOutput();
            for (int position = 0; position < countOf(values); ++position)
                path.block->replaceOutput(position, values[position]);
        });
    }
    bindSlots(slots, node.outputs(), Names::Strength::Variable);
}

} // namespace backstep::script
