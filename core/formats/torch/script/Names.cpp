#include "core/formats/torch/script/Names.h"

#include "core/formats/importing/Liveness.h"
#include "core/formats/importing/Names.h"

namespace backstep::script {
namespace {

/// Names what has no name yet.
class Numbering {
public:
    /// With `only`, it leaves out what is not live.
    explicit Numbering(const importing::Liveness* only) : m_only(only) {}

    void name(auto* part, const std::string& stem)
    {
        if (part->name().starts_with(importing::vacatedName) && (!m_only || m_only->isLive(part)))
            m_numbering.name(*part, stem);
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
    const importing::Liveness* m_only;
    importing::Numbering m_numbering;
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
    importing::vacateNames(*graph.root());
    std::vector<std::pair<Value*, const Wish*>> chosen;
    for (const auto& [id, wishes] : m_values) {
        if (Value* value = graph.value(id))
            chosen.emplace_back(value, &*std::ranges::min_element(wishes, {}, &Wish::strength));
    }
    std::ranges::stable_sort(
        chosen, {}, [](const auto& choice) { return std::pair(choice.second->strength, choice.second->depth); });

    // What only an update needs is named last, so that it takes no name from what computes the results.
    const importing::Liveness ofResults(graph);
    for (Numbering numbering : {Numbering(&ofResults), Numbering(nullptr)}) {
        forEachNode(*graph.root(), [&](Node& node) {
            const auto found = m_nodes.find(node.id());
            numbering.name(&node, found == m_nodes.end() ? node.op() : found->second);
        });
        for (const auto& [value, wanted] : chosen)
            numbering.name(value, wanted->name);
        forEachNode(*graph.root(), [&](const Node& node) { numbering.nameTheRest(node); });
    }
}

} // namespace backstep::script
