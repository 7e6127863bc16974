#include "core/debug/report/SourceLines.h"

#include "core/base/Error.h"
#include "core/ir/DebugInfo.h"

#include <fmt/format.h>

#include <set>

namespace backstep {
namespace {

/// A `for`, `while` or `if` of the source, as opposed to one inside an operator on that line.
bool isCompoundStatement(const Node& node, const SourceLine& line)
{
    bool holdsOtherLines = false;
    for (const Block* block : node.blocks())
        forEachNode(*block, [&](const Node& inner) { holdsOtherLines |= !isFromLine(inner, line); });
    return holdsOtherLines && (node.op() == op::While || node.op() == op::If);
}

/// Whether it only serves a rolled loop, as a test of the trip or a list does, and stands for no call of the program.
bool isLoopBookkeeping(const Node& node)
{
    bool hasCall = !node.provenance().sourceOp.empty();
    for (const Block* block : node.blocks())
        forEachNode(*block, [&](const Node& inner) { hasCall |= !inner.provenance().sourceOp.empty(); });
    return node.provenance().stack && !hasCall;
}

void collectLineEnds(const Block& block, const SourceLine& line, Pass pass, std::vector<const Node*>& ends)
{
    const Node* previous = nullptr;
    for (const Node* node : block.nodes()) {
        if (node->op() == op::Constant)
            continue;
        if (!isFromLine(*node, line)) {
            previous = nullptr;
            for (const Block* inner : node->blocks())
                collectLineEnds(*inner, line, pass, ends);
            continue;
        }
        // The header of a loop or a branch has been computed before its body runs.
        if (!previous)
            ends.push_back(node);
        else if (pass == Pass::Forward && !isCompoundStatement(*node, line) && !isLoopBookkeeping(*node))
            ends.back() = node;
        previous = node;
    }
}

using LinesByFile = std::map<std::string_view, std::set<int>>;

/// Callers count only in files that the graph holds, which leaves out the framework's.
LinesByFile linesWithNodes(const Graph& graph)
{
    LinesByFile lines;
    std::set<const StackFrame*> seen;
    forEachNode(*graph.root(), [&](const Node& node) {
        if (node.provenance().line < 1 || node.op() == op::Constant)
            return;
        lines[node.provenance().file].insert(node.provenance().line);
        const StackFrame* frame = node.provenance().stack.get();
        for (; frame && seen.insert(frame).second; frame = frame->caller.get()) {
            if (graph.sources().contains(frame->file))
                lines[frame->file].insert(frame->line);
        }
    });
    return lines;
}

std::string_view fileMeantBy(const LinesByFile& lines, std::string_view spelled)
{
    std::vector<std::string_view> files;
    for (const auto& entry : lines)
        files.push_back(entry.first);
    if (files.empty())
        fail("the model does not say from which lines of source its nodes come");
    std::vector<std::string_view> matches;
    for (const std::string_view file : files) {
        if (file == spelled)
            return file;
        if (file.ends_with(fmt::format("/{}", spelled)) || file.ends_with(fmt::format("\\{}", spelled)))
            matches.push_back(file);
    }
    if (matches.empty())
        fail("no node comes from a file '{}'; the files are {}", spelled, fmt::join(files, ", "));
    if (matches.size() > 1)
        fail("'{}' may be any of {}", spelled, fmt::join(matches, ", "));
    return matches[0];
}

} // namespace

std::string SourceLine::location() const
{
    return Provenance{.file = std::string(file), .line = line}.location();
}

std::vector<SourceLine> stackOf(const Node& node)
{
    std::vector<SourceLine> lines;
    for (const StackFrame* frame = node.provenance().stack.get(); frame; frame = frame->caller.get())
        lines.push_back({frame->file, frame->line, frame->function});
    return lines;
}

bool isFromLine(const Node& node, const SourceLine& line)
{
    for (const StackFrame* frame = node.provenance().stack.get(); frame; frame = frame->caller.get()) {
        if (frame->line == line.line && frame->file == line.file)
            return true;
    }
    return node.provenance().line == line.line && node.provenance().file == line.file;
}

std::string_view sourceLineOf(const Node& node)
{
    return textOfLine(*node.graph(), node.provenance().file, node.provenance().line);
}

Breakpoint breakpointAtLine(const Graph& graph, std::string_view file, int line)
{
    const LinesByFile linesByFile = linesWithNodes(graph);
    const SourceLine wanted{fileMeantBy(linesByFile, file), line};
    if (const std::vector<const Node*> ends = lineEnds(graph, wanted, Pass::Forward); !ends.empty()) {
        Breakpoint breakpoint{.node = ends.front()->id(), .isForLine = true};
        for (SourceLine at = lineOf(graph, breakpoint); at.line != line || at.file != wanted.file;
             at = lineOf(graph, breakpoint))
            ++breakpoint.stackFrame;
        return breakpoint;
    }
    const std::set<int>& lines = linesByFile.at(wanted.file);
    const auto after = lines.upper_bound(line);
    const std::vector<int> nearest(after == lines.begin() ? after : std::prev(after),
                                   after == lines.end() ? after : std::next(after));
    fail("no node comes from line {} of {}; try line {}", line, wanted.file, fmt::join(nearest, " or "));
}

SourceLine lineOf(const Graph& graph, const Breakpoint& breakpoint)
{
    const Node& node = *graph.node(breakpoint.node.value_or(-1));
    const std::vector<SourceLine> stack = stackOf(node);
    const bool isOnStack = breakpoint.stackFrame > 0 && breakpoint.stackFrame <= countOf(stack);
    return isOnStack ? stack[breakpoint.stackFrame - 1] : SourceLine{node.provenance().file, node.provenance().line};
}

std::vector<const Node*> lineEnds(const Graph& graph, const SourceLine& line, Pass pass)
{
    std::vector<const Node*> ends;
    collectLineEnds(*graph.root(), line, pass, ends);
    return ends;
}

} // namespace backstep
