#include "core/project/editing/UndoHistory.h"

#include <unordered_set>

namespace backstep {
namespace {

void forEachTensor(const Project& project, const std::function<void(const Tensor&)>& visit)
{
    for (const NamedTensor& input : project.inputs)
        visit(input.tensor);
    for (const Value* input : project.graph->root()->inputs()) {
        if (const std::optional<Stored>& stored = input->stored())
            visit(stored->tensor);
    }
    forEachNode(*project.graph->root(), [&](const Node& node) {
        for (const auto& [name, attribute] : node.attributes()) {
            if (const auto* tensor = std::get_if<Tensor>(&attribute))
                visit(*tensor);
        }
    });
}

/// About what `before` holds and `after` does not share.
std::size_t bytesLeftBehind(const Project& before, const Project& after)
{
    // With their names, uses, attributes and table entries.
    constexpr std::size_t nodeBytes = sizeof(Node) + 300;
    constexpr std::size_t valueBytes = sizeof(Value) + 200;
    constexpr std::size_t anchorBytes = 80;
    std::size_t bytes =
        sizeof(Project) + anchorBytes * (before.arrangement.positions.size() + before.arrangement.expanded.size());
    if (before.graph != after.graph) {
        bytes += nodeBytes * before.graph->nodeIdLimit() + valueBytes * before.graph->valueIdLimit();
        for (const auto& [file, text] : before.graph->sources())
            bytes += text.size();
    }
    std::unordered_set<const Buffer*> counted;
    forEachTensor(after, [&](const Tensor& tensor) { counted.insert(tensor.buffer().get()); });
    forEachTensor(before, [&](const Tensor& tensor) {
        if (counted.insert(tensor.buffer().get()).second)
            bytes += tensor.count() * elementSize(tensor.dtype());
    });
    return bytes;
}

/// `wanted` as far as `state` has the nodes and values, and the marks of `state` on what `current` no longer has.
Marks marksForState(const Marks& wanted, const Project& state, const Project& current)
{
    const auto isOn = [](const Breakpoint& breakpoint, const Project& project) {
        return !breakpoint.node || project.graph->node(*breakpoint.node);
    };
    Marks marks;
    for (const Breakpoint& breakpoint : wanted.breakpoints) {
        if (isOn(breakpoint, state))
            marks.breakpoints.emplace_back(breakpoint).condition = nullptr;
    }
    std::ranges::copy_if(state.marks.breakpoints, std::back_inserter(marks.breakpoints),
                         [&](const Breakpoint& breakpoint) { return !isOn(breakpoint, current); });
    std::ranges::copy_if(wanted.watches, std::inserter(marks.watches, marks.watches.end()),
                         [&](ValueId id) { return state.graph->value(id) != nullptr; });
    std::ranges::copy_if(state.marks.watches, std::inserter(marks.watches, marks.watches.end()),
                         [&](ValueId id) { return !current.graph->value(id); });
    return marks;
}

bool isSameBreakpoint(const Breakpoint& left, const Breakpoint& right)
{
    const auto fields = [](const Breakpoint& each) {
        return std::tie(each.node, each.op, each.nonFinite, each.pass, each.conditionText, each.enabled, each.isForLine,
                        each.stackFrame);
    };
    return fields(left) == fields(right);
}

} // namespace

UndoHistory::UndoHistory(Project project, std::size_t memoryBudget) : m_memoryBudget(memoryBudget)
{
    m_states.push_back({std::move(project)});
}

Created UndoHistory::apply(const Edit& edit)
{
    Edited edited = applyEdit(project(), edit);
    const std::size_t bytes = bytesLeftBehind(project(), edited.project);
    m_states.resize(++m_current);
    m_states.push_back({std::move(edited.project), edit.label, ++m_lastRevision, bytes});
    forgetOldest();
    return std::move(edited.created);
}

void UndoHistory::forgetOldest()
{
    std::size_t total = 0;
    for (std::size_t index = 1; index < m_states.size(); ++index)
        total += m_states[index].bytes;
    for (; total > m_memoryBudget && m_current > 1; --m_current) {
        m_states.pop_front();
        total -= m_states.front().bytes;
    }
}

std::string UndoHistory::undoLabel() const
{
    return canUndo() ? m_states[m_current].label : "";
}

std::string UndoHistory::redoLabel() const
{
    return canRedo() ? m_states[m_current + 1].label : "";
}

void UndoHistory::undo()
{
    m_current -= canUndo() ? 1 : 0;
}

void UndoHistory::redo()
{
    m_current += canRedo() ? 1 : 0;
}

void UndoHistory::setMarks(Marks wanted)
{
    const Project current = project();
    // Left alone, other states keep conditions in the names that their graphs have.
    if (wanted.watches == current.marks.watches &&
        std::ranges::equal(wanted.breakpoints, current.marks.breakpoints, isSameBreakpoint))
        return;
    for (State& state : m_states)
        state.project.marks = marksForState(wanted, state.project, current);
}

void UndoHistory::setExpanded(std::map<Anchor, bool> wanted)
{
    const std::shared_ptr<const Graph> current = project().graph;
    for (State& state : m_states) {
        std::map<Anchor, bool>& own = state.project.arrangement.expanded;
        std::erase_if(own, [&](const auto& entry) { return isAnchored(entry.first, *current); });
        std::ranges::copy_if(wanted, std::inserter(own, own.end()),
                             [&](const auto& entry) { return isAnchored(entry.first, *state.project.graph); });
    }
}

void UndoHistory::setDevice(const std::string& device)
{
    for (State& state : m_states)
        state.project.device = device;
}

} // namespace backstep
