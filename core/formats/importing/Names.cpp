#include "core/formats/importing/Names.h"

namespace backstep::importing {
namespace {

/// Frees every name that a file could want.
void vacateNames(Graph& graph)
{
    const auto vacate = [](const std::vector<Value*>& values) {
        for (Value* value : values)
            value->setName("unnamed " + std::to_string(value->id()));
    };
    vacate(graph.root()->inputs());
    forEachNode(*graph.root(), [&](Node& node) {
        node.setName("unnamed " + std::to_string(node.id()));
        vacate(node.outputs());
        for (const Block* block : node.blocks())
            vacate(block->inputs());
    });
}

/// Counts from 1 for each stem. The graph's own suffixes would skip the numbers of the vacated names.
class Suffixes {
public:
    std::string firstFree(const std::string& stem, const std::function<bool(const std::string&)>& isTaken)
    {
        std::string name = stem;
        while (isTaken(name))
            name = stem + '.' + std::to_string(++m_last[stem]);
        return name;
    }

private:
    std::map<std::string, int> m_last;
};

void namePredicateInputs(const Node& loop)
{
    const auto& tested = loop.blocks()[0]->inputs();
    const auto& carried = loop.blocks()[1]->inputs();
    for (int index = 0; index < countOf(tested); ++index)
        tested[index]->setName(carried[index]->name() + ".test");
}

} // namespace

void Names::claim(const Value* value, std::string name, Claim strength)
{
    const auto known = m_values.find(value->id());
    if (known == m_values.end() || strength < known->second.strength)
        m_values[value->id()] = {std::move(name), strength};
}

void Names::claim(const Node* node, std::string name, Claim strength)
{
    m_nodes[node->id()] = {std::move(name), strength};
}

bool Names::isInvented(const Node* node) const
{
    const auto known = m_nodes.find(node->id());
    return known != m_nodes.end() && known->second.strength == Claim::Invented;
}

void Names::apply(Graph& graph) const
{
    vacateNames(graph);
    Suffixes valueSuffixes;
    Suffixes nodeSuffixes;
    const auto nameValue = [&](Value* value, const std::string& stem) {
        value->setImportedName(valueSuffixes.firstFree(stem, [&](const auto& name) { return graph.findValue(name); }));
    };
    std::vector<std::pair<Value*, std::string>> clashing;
    for (const Claim strength : {Claim::Interface, Claim::MainGraph, Claim::Subgraph, Claim::Invented}) {
        for (const auto& [id, wish] : m_values) {
            Value* value = graph.value(id);
            if (!value || wish.strength != strength)
                continue;
            if (strength != Claim::Invented && graph.findValue(wish.name))
                clashing.emplace_back(value, wish.name);
            else
                nameValue(value, wish.name);
        }
        for (const auto& [id, wish] : m_nodes) {
            if (Node* node = graph.node(id); node && wish.strength == strength)
                node->setName(
                    nodeSuffixes.firstFree(wish.name, [&](const auto& name) { return graph.findNode(name); }));
        }
    }
    // Last, so that the name which a loser gets is not one that the file spells.
    for (const auto& [value, name] : clashing)
        nameValue(value, name);
    forEachNode(*graph.root(), [](const Node& node) {
        if (node.op() == op::While)
            namePredicateInputs(node);
    });
}

} // namespace backstep::importing
