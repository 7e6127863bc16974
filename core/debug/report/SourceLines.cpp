#include "core/debug/report/SourceLines.h"

#include "core/base/Error.h"

#include <fmt/format.h>

#include <set>

namespace backstep {
namespace {

bool isFromLine(const Node& node, const Provenance& line)
{
    return node.provenance().line == line.line && node.provenance().file == line.file;
}

/// A `for`, `while` or `if` of the source, as opposed to one inside an operator on that line.
bool isCompoundStatement(const Node& node)
{
    bool holdsOtherLines = false;
    for (const Block* block : node.blocks())
        forEachNode(*block, [&](const Node& inner) { holdsOtherLines |= !isFromLine(inner, node.provenance()); });
    return holdsOtherLines && (node.op() == op::While || node.op() == op::If);
}

void collectLineEnds(const Block& block, const Provenance& line, Pass pass, std::vector<const Node*>& ends)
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
        else if (pass == Pass::Forward && !isCompoundStatement(*node))
            ends.back() = node;
        previous = node;
    }
}

std::string fileMeantBy(const std::set<std::string>& files, std::string_view spelled)
{
    if (files.empty())
        fail("the model does not say from which lines of source its nodes come");
    std::vector<std::string> matches;
    for (const std::string& file : files) {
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

std::string_view sourceLineOf(const Node& node)
{
    const auto source = node.graph()->sources().find(node.provenance().file);
    if (source == node.graph()->sources().end() || node.provenance().line < 1)
        return {};
    std::string_view text = source->second;
    for (int line = 1; line < node.provenance().line && !text.empty(); ++line)
        text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
    text = text.substr(0, text.find_first_of("\r\n"));
    return text.substr(std::min(text.find_first_not_of(" \t"), text.size()));
}

const Node& findLineEnd(const Graph& graph, std::string_view file, int line)
{
    std::set<std::string> files;
    std::map<std::string, std::set<int>> linesByFile;
    forEachNode(*graph.root(), [&](const Node& node) {
        if (node.provenance().line > 0 && node.op() != op::Constant) {
            files.insert(node.provenance().file);
            linesByFile[node.provenance().file].insert(node.provenance().line);
        }
    });
    const Provenance wanted{.file = fileMeantBy(files, file), .line = line};
    std::vector<const Node*> ends;
    collectLineEnds(*graph.root(), wanted, Pass::Forward, ends);
    if (!ends.empty())
        return *ends.front();

    const std::set<int>& lines = linesByFile.at(wanted.file);
    const auto after = lines.upper_bound(line);
    const std::vector<int> nearest(after == lines.begin() ? after : std::prev(after),
                                   after == lines.end() ? after : std::next(after));
    fail("no node comes from line {} of {}; try line {}", line, wanted.file, fmt::join(nearest, " or "));
}

std::vector<const Node*> lineEnds(const Node& node, Pass pass)
{
    std::vector<const Node*> ends;
    collectLineEnds(*node.graph()->root(), node.provenance(), pass, ends);
    return ends;
}

} // namespace backstep
