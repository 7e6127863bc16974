#include "core/diagnosis/precision/Suspects.h"

namespace backstep {
namespace {

/// The values next to `value` on its way, and the nodes that lead to them.
void stepFrom(const Value& value, Towards direction, std::vector<const Value*>& values, std::vector<const Node*>& nodes)
{
    if (direction == Towards::Operands) {
        std::ranges::copy(valuesPassedTo(value), std::back_inserter(values));
        if (value.node() && !value.isBlockInput() && !frameOf(value))
            nodes.push_back(value.node());
        return;
    }
    for (const Use& use : value.uses()) {
        std::ranges::copy(valuesDefinedFrom(use), std::back_inserter(values));
        if (definitionOf(*use.user).compute)
            nodes.push_back(use.user);
    }
}

/// The nearest symptom of that kind among what the exposing node reads.
const Symptom* symptomBehind(const Symptoms& symptoms, const Symptom& exposure, Loss loss)
{
    constexpr int depth = 6;
    const Pass pass = exposure.element.pass;
    // A sum's error is in single elements, so only functions of single elements can magnify it.
    const auto passes = [&](const Node& node) {
        return loss <= Loss::Underflow || definitionOf(node).isElementwise || !computesElements(node);
    };
    const Towards direction = pass == Pass::Forward ? Towards::Operands : Towards::Readers;
    for (const Node* node : nodesAround({exposure.node}, direction, depth, passes)) {
        if (const Symptom* symptom = symptoms.find(*node, pass, loss))
            return symptom;
    }
    return nullptr;
}

class SuspectList {
public:
    void add(const Symptom& symptom, const Symptom& exposure)
    {
        // Gradients that are too small for their type are so in one node after another.
        const bool isEverywhere = symptom.loss == Loss::Underflow && symptom.element.pass == Pass::Backward;
        const std::string place = isEverywhere ? "" : symptom.node->op() + ' ' + symptom.node->provenance().location();
        const auto [entry, isNew] = m_numbers.try_emplace({symptom.loss, symptom.element.pass, place}, countOf(list));
        if (isNew)
            list.push_back({&symptom, &exposure});
        Suspect& suspect = list[entry->second];
        constexpr double tellingError = 0.1;
        if (suspect.exposure->error < tellingError && exposure.error >= tellingError &&
            symptom.loss != Loss::Overflow) {
            suspect.symptom = &symptom;
            suspect.exposure = &exposure;
        }
        suspect.losers.insert(symptom.node->id());
        suspect.exposers.insert(exposure.node->id());
    }

    std::vector<Suspect> list;

private:
    std::map<std::tuple<Loss, Pass, std::string>, int> m_numbers;
};

} // namespace

std::vector<const Node*> nodesAround(const std::vector<const Node*>& start, Towards direction, int depth,
                                     const std::function<bool(const Node&)>& passes)
{
    std::vector<const Node*> found = start;
    std::set<const Node*> seen(start.begin(), start.end());
    std::set<const Value*> crossed;
    std::vector<const Node*> frontier = start;
    for (int step = 0; step < depth && !frontier.empty(); ++step) {
        std::vector<const Value*> values;
        const auto leave = [&](const Node& node) {
            if (!passes || passes(node))
                std::ranges::copy(direction == Towards::Operands ? node.inputs() : node.outputs(),
                                  std::back_inserter(values));
        };
        for (const Node* node : std::exchange(frontier, {}))
            leave(*node);
        while (!values.empty()) {
            const Value* value = values.back();
            values.pop_back();
            std::vector<const Node*> nodes;
            if (crossed.insert(value).second)
                stepFrom(*value, direction, values, nodes);
            for (const Node* node : nodes) {
                if (!seen.insert(node).second || definitionOf(*node).kind == OperatorKind::Measure)
                    continue;
                found.push_back(node);
                if (computesElements(*node))
                    frontier.push_back(node);
                else
                    leave(*node);
            }
        }
    }
    return found;
}

std::vector<Suspect> suspectsAmong(const Symptoms& symptoms)
{
    SuspectList suspects;
    for (const Symptom& symptom : symptoms.all()) {
        if (symptom.isEvident)
            suspects.add(symptom, symptom);
        if (!symptom.magnifies)
            continue;
        for (const Loss loss : {Loss::Merge, Loss::Underflow}) {
            if (const Symptom* behind = symptomBehind(symptoms, symptom, loss))
                suspects.add(*behind, symptom);
        }
        const Symptom* sum = symptomBehind(symptoms, symptom, Loss::Cancellation);
        sum = sum ? sum : symptomBehind(symptoms, symptom, Loss::Absorption);
        suspects.add(sum ? *sum : symptom, symptom);
    }
    // What is wrong going forwards also spoils the gradients, and a sum's error is told apart only by experiment.
    std::ranges::stable_sort(suspects.list, {}, [](const Suspect& suspect) {
        return std::pair(suspect.symptom->element.pass, std::min(suspect.symptom->loss, Loss::Cancellation));
    });
    return std::move(suspects.list);
}

} // namespace backstep
