#include "core/formats/torch/script/Paths.h"

namespace backstep::script {

Bookmark::Bookmark(Context& context)
    : m_context(context),
      m_builder(context.builder),
      m_nodeCount(context.builder.block()->nodes().size()),
      m_heapDepth(context.heap.depth()),
      m_variables(context.frame->variables),
      m_isGradEnabled(context.isGradEnabled)
{
}

void Bookmark::rollBack() const
{
    m_context.builder = m_builder;
    while (m_builder.block()->nodes().size() > m_nodeCount)
        m_builder.block()->nodes().back()->destroy();
    while (m_context.heap.depth() > m_heapDepth)
        m_context.heap.pop();
    m_context.frame->variables = m_variables;
    m_context.isGradEnabled = m_isGradEnabled;
}

Path explore(Context& context, Block* block, const std::function<void()>& action)
{
    const Bookmark start(context);
    const int depth = context.heap.depth();
    const bool wasGradEnabled = context.isGradEnabled;
    const Place place = context.place;
    context.heap.spend(context.frame->variables.size() / 8);
    Path path{.block = block};
    context.heap.push();
    context.moveTo(block);
    try {
        action();
        if (context.isGradEnabled != wasGradEnabled)
            fail("a branch or a loop that leaves gradients switched on or off is not supported");
    } catch (const Raised&) {
        path.hasRaised = true;
    }
    while (context.heap.depth() > depth)
        path.layer = context.heap.pop();
    path.variables = std::move(context.frame->variables);
    start.rollBack();
    context.place = place;
    return path;
}

void revisit(Context& context, Path& path, const std::function<void()>& action)
{
    Block* const outside = context.builder.block();
    std::swap(context.frame->variables, path.variables);
    context.heap.push(std::move(path.layer));
    context.moveTo(path.block);
    action();
    context.moveTo(outside);
    path.layer = context.heap.pop();
    std::swap(context.frame->variables, path.variables);
}

Symbol Slot::read(const Context& context) const
{
    if (cell < 0)
        return context.frame->variables.at(variable);
    // A view has no content of its own to carry, only doubt.
    return context.heap.at(cell).view ? Symbol() : context.heap.at(cell).content;
}

void Slot::observe(Context& context)
{
    form = Form::of(context.heap, read(context));
    if (cell >= 0 && doubt.empty())
        doubt = context.heap.at(cell).doubt;
}

void findSlots(const Context& context, const Path& path, Slots& slots)
{
    const auto addSlot = [&](const std::string& variable, int cell) {
        const auto isIt = [&](const Slot& slot) { return slot.variable == variable && slot.cell == cell; };
        if (std::ranges::none_of(slots, isIt))
            slots.push_back({variable, cell});
    };
    for (const auto& [name, before] : context.frame->variables) {
        const auto after = path.variables.find(name);
        if (after != path.variables.end() && !identical(before, after->second))
            addSlot(name, -1);
    }
    for (const auto& [id, after] : path.layer.cells) {
        const Cell* before = context.heap.find(id);
        if (before && (before->doubt != after.doubt || (!before->view && !identical(before->content, after.content))))
            addSlot({}, id);
    }
}

std::vector<Value*> flattenSlots(Context& context, const Slots& slots)
{
    std::vector<Value*> values;
    for (const Slot& slot : slots)
        slot.form.flatten(context.heap, slot.read(context), values);
    return values;
}

void bindSlots(Context& context, const Slots& slots, ArrayRef<Value*> values, Names::Strength strength,
               const std::string& suffix)
{
    std::size_t position = 0;
    for (const Slot& slot : slots) {
        std::string name = slot.cell >= 0 ? context.heap.at(slot.cell).name : pythonName(slot.variable, context.place);
        if (slot.cell < 0 && !context.place.isUsers() && context.place.line > 0)
            name.clear();
        const Symbol value = slot.form.rebuild(context.heap, [&](const std::string& path) {
            if (!name.empty())
                context.wishName(values.at(position), name + path + suffix,
                                 path.empty() ? strength : Names::Strength::Derived);
            return values.at(position++);
        });
        if (slot.cell < 0) {
            context.frame->variables[slot.variable] = value;
            if (value.tag >= 0 && !slot.form.same)
                context.heap.edit(value.tag).name = name;
            continue;
        }
        Cell& cell = context.heap.edit(slot.cell);
        cell.doubt = slot.doubt;
        if (!cell.view)
            cell.content = cell.role == Cell::Role::Data && value.tag >= 0 ? context.heap.at(value.tag).content : value;
    }
}

} // namespace backstep::script
