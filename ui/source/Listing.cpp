#include "ui/source/Listing.h"

#include "core/debug/report/SourceLines.h"
#include "core/ir/Text.h"
#include "core/ir/text/Spelling.h"

namespace backstep::ui {
namespace {

constexpr std::int64_t mostListedElements = 8;

bool beginsNode(QStringView line, const Node& node)
{
    const QString opening =
        QString::fromStdString(node.outputs().empty() ? spellWord(node.op()) : '%' + spellName(node.output()->name()));
    line = line.trimmed();
    return line.size() > opening.size() && line.startsWith(opening) &&
           QStringView(u" ,:(").contains(line[opening.size()]);
}

Listing graphListing(const Graph& graph)
{
    Listing listing{.text = QString::fromStdString(printGraph(graph, {.elideAbove = mostListedElements}))};
    const QList<QStringView> lines = QStringView(listing.text).split('\n');
    // The printer gives each node a line of its own, in this order.
    auto line = lines.begin();
    forEachNode(*graph.root(), [&](const Node& node) {
        line = std::find_if(line, lines.end(), [&](QStringView text) { return beginsNode(text, node); });
        if (line != lines.end())
            listing.runnable.insert(listing.lines[node.id()] = static_cast<int>(++line - lines.begin()));
    });
    return listing;
}

} // namespace

Listing Listing::of(const Graph& graph, const std::string& file)
{
    if (file.empty())
        return graphListing(graph);
    Listing listing{.text = QString::fromStdString(graph.sources().at(file)), .language = Language::Python};
    forEachNode(*graph.root(), [&](const Node& node) {
        std::vector<SourceLine> lines = stackOf(node);
        lines.insert(lines.begin(), {node.provenance().file, node.provenance().line});
        for (const SourceLine& line : lines) {
            if (line.file == file && line.line > 0) {
                listing.lines.try_emplace(node.id(), line.line);
                listing.runnable.insert(line.line);
            }
        }
    });
    return listing;
}

int Listing::lineOf(const Node* node) const
{
    for (; node; node = node->block()->owner()) {
        if (const auto found = lines.find(node->id()); found != lines.end())
            return found->second;
    }
    return 0;
}

std::vector<const Node*> Listing::nodesAt(const Graph& graph, int line) const
{
    std::vector<const Node*> nodes;
    forEachNode(*graph.root(), [&](const Node& node) {
        if (const auto found = lines.find(node.id()); found != lines.end() && found->second == line)
            nodes.push_back(&node);
    });
    const auto isConstant = [](const Node* node) { return node->op() == op::Constant; };
    if (!std::ranges::all_of(nodes, isConstant))
        std::erase_if(nodes, isConstant);
    return nodes;
}

std::string sourceFileOf(const Node* node)
{
    for (; node; node = node->block()->owner()) {
        if (node->graph()->sources().contains(node->provenance().file))
            return node->provenance().file;
    }
    return {};
}

} // namespace backstep::ui
