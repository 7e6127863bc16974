#include "core/formats/importing/Names.h"

namespace backstep::importing {
namespace {

void namePredicateInputs(const Node& loop)
{
    const auto& tested = loop.blocks()[0]->inputs();
    const auto& carried = loop.blocks()[1]->inputs();
    for (int index = 0; index < countOf(tested); ++index)
        tested[index]->setName(carried[index]->name() + ".test");
}

} // namespace

void vacateNames(const std::vector<Value*>& values)
{
    for (Value* value : values)
        value->setName(std::string(vacatedName) + std::to_string(value->id()));
}

void vacateNames(const Block& block)
{
    forEachNode(block, [](Node& node) {
        node.setName(std::string(vacatedName) + std::to_string(node.id()));
        vacateNames(node.outputs());
        for (const Block* inner : node.blocks())
            vacateNames(inner->inputs());
    });
}

void Numbering::name(Node& node, const std::string& stem)
{
    std::string name = stem;
    while (node.graph()->findNode(name))
        name = stem + '.' + std::to_string(++m_lastOfNodes[stem]);
    node.setName(name);
}

void Numbering::name(Value& value, const std::string& stem)
{
    std::string name = stem;
    while (value.node()->graph()->findValue(name))
        name = stem + '.' + std::to_string(++m_lastOfValues[stem]);
    value.setImportedName(name);
}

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
    vacateNames(graph.root()->inputs());
    vacateNames(*graph.root());
    Numbering numbering;
    std::vector<std::pair<Value*, std::string>> clashing;
    for (const Claim strength : {Claim::Interface, Claim::MainGraph, Claim::Subgraph, Claim::Invented}) {
        for (const auto& [id, wish] : m_values) {
            Value* value = graph.value(id);
            if (!value || wish.strength != strength)
                continue;
            if (strength != Claim::Invented && graph.findValue(wish.name))
                clashing.emplace_back(value, wish.name);
            else
                numbering.name(*value, wish.name);
        }
        for (const auto& [id, wish] : m_nodes) {
            if (Node* node = graph.node(id); node && wish.strength == strength)
                numbering.name(*node, wish.name);
        }
    }
    // Last, so that the name which a loser gets is not one that the file spells.
    for (const auto& [value, name] : clashing)
        numbering.name(*value, name);
    forEachNode(*graph.root(), [](const Node& node) {
        if (node.op() == op::While)
            namePredicateInputs(node);
    });
}

} // namespace backstep::importing
