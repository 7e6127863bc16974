#include "core/ir/DebugInfo.h"

namespace backstep {

std::shared_ptr<const StackFrame> makeFrame(std::string function, std::string file, int line,
                                            std::shared_ptr<const StackFrame> caller)
{
    // Frames are compared and destroyed by recursion.
    constexpr int deepest = 1000;
    if (caller && caller->depth >= deepest)
        caller.reset();
    const int depth = caller ? caller->depth + 1 : 0;
    return std::make_shared<StackFrame>(
        StackFrame{std::move(function), std::move(file), line, std::move(caller), depth});
}

bool isSameCall(const StackFrame& left, const StackFrame& right)
{
    if (left.function != right.function || left.file != right.file)
        return false;
    if (left.caller == right.caller)
        return true;
    return left.caller && right.caller && left.caller->line == right.caller->line &&
           isSameCall(*left.caller, *right.caller);
}

std::string_view textOfLine(const Graph& graph, std::string_view file, int line)
{
    const auto source = graph.sources().find(std::string(file));
    if (source == graph.sources().end() || line < 1)
        return {};
    std::string_view text = source->second;
    for (int number = 1; number < line && !text.empty(); ++number)
        text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
    text = text.substr(0, text.find_first_of("\r\n"));
    return text.substr(std::min(text.find_first_not_of(" \t"), text.size()));
}

void SourceVariable::append(Assignment assignment)
{
    for (const Instance& value : assignment.values)
        valueIds.insert(value.id);
    assignments.push_back(std::move(assignment));
}

} // namespace backstep
