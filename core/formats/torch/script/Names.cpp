#include "core/formats/torch/script/Names.h"

namespace backstep::script {
namespace {

/// Frees every name, since discarded and dead nodes have left gaps in the suffixes.
void releaseNames(Node& node)
{
    node.setName("unnamed " + std::to_string(node.id()));
    std::vector<Value*> values = node.outputs();
    for (const Block* block : node.blocks())
        values.insert(values.end(), block->inputs().begin(), block->inputs().end());
    for (Value* value : values)
        value->setName("unnamed " + std::to_string(value->id()));
}

class Numbering {
public:
    explicit Numbering(Graph& graph) : m_graph(graph) {}

    void name(Node& node, const std::string& stem)
    {
        std::string name = stem;
        while (m_graph.findNode(name))
            name = stem + '.' + std::to_string(++m_lastOfNodes[stem]);
        node.setName(name);
    }

    /// Leaves a value that has a name.
    void name(Value* value, const std::string& stem)
    {
        if (!value->name().starts_with("unnamed "))
            return;
        std::string name = stem;
        while (m_graph.findValue(name))
            name = stem + '.' + std::to_string(++m_lastOfValues[stem]);
        value->setImportedName(name);
    }

    void nameTheRest(const Node& node)
    {
        for (Value* output : node.outputs())
            name(output, node.name());
        if (node.op() == op::Call) {
            for (Value* input : node.blocks()[0]->inputs())
                name(input, node.name() + ".input");
        } else if (node.op() == op::While) {
            for (Value* carried : node.blocks()[1]->inputs()) {
                name(carried, "carried");
                name(node.blocks()[0]->inputs()[carried->position()], carried->name() + ".test");
            }
        }
    }

private:
    Graph& m_graph;
    std::map<std::string, int> m_lastOfNodes;
    std::map<std::string, int> m_lastOfValues;
};

} // namespace

void Names::wish(const Value* value, const std::string& name, Strength strength, int depth)
{
    if (value && !name.empty())
        m_values[value->id()].push_back({name, strength, depth});
}

void Names::handOut(const Value* inner, const Value* result, int depth)
{
    const auto found = m_values.find(inner->id());
    if (found == m_values.end())
        return;
    std::vector<Wish>& wishes = found->second;
    for (const Wish& wanted : wishes)
        wish(result, wanted.name, wanted.depth < depth ? wanted.strength : Strength::Derived, wanted.depth);
    std::erase_if(wishes, [&](const Wish& wanted) { return wanted.depth < depth; });
    if (wishes.empty())
        m_values.erase(found);
}

void Names::apply(Graph& graph) const
{
    forEachNode(*graph.root(), releaseNames);
    Numbering numbering(graph);
    forEachNode(*graph.root(), [&](Node& node) {
        const auto found = m_nodes.find(node.id());
        numbering.name(node, found == m_nodes.end() ? node.op() : found->second);
    });

    std::vector<std::pair<Value*, const Wish*>> chosen;
    for (const auto& [id, wishes] : m_values) {
        if (Value* value = graph.value(id))
            chosen.emplace_back(value, &*std::ranges::min_element(wishes, {}, &Wish::strength));
    }
    std::ranges::stable_sort(
        chosen, {}, [](const auto& choice) { return std::pair(choice.second->strength, choice.second->depth); });
    for (const auto& [value, wanted] : chosen)
        numbering.name(value, wanted->name);
    forEachNode(*graph.root(), [&](const Node& node) { numbering.nameTheRest(node); });
}

} // namespace backstep::script
