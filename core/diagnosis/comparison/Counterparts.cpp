#include "core/diagnosis/comparison/Counterparts.h"

#include "core/diagnosis/comparison/Fingerprint.h"
#include "core/ops/Retype.h"

namespace backstep {
namespace {

using Names = std::vector<std::string>;

NamePairs pairByNameThenOrder(const Names& first, const Names& second,
                              const std::function<bool(std::size_t, std::size_t)>& fits)
{
    const std::set<std::string_view> firstNames(first.begin(), first.end());
    const std::set<std::string_view> secondNames(second.begin(), second.end());
    std::vector<std::size_t> free;
    for (std::size_t other = 0; other < second.size(); ++other) {
        if (!firstNames.contains(second[other]))
            free.push_back(other);
    }
    NamePairs pairs;
    for (std::size_t own = 0; own < first.size(); ++own) {
        if (secondNames.contains(first[own])) {
            pairs.emplace_back(first[own], first[own]);
            continue;
        }
        if (const auto other = std::ranges::find_if(free, std::bind_front(fits, own)); other != free.end()) {
            pairs.emplace_back(first[own], second[*other]);
            free.erase(other);
        }
    }
    return pairs;
}

Names namesOfData(const Graph& graph)
{
    Names names;
    for (const Value* input : graph.root()->inputs()) {
        if (!input->isParameter())
            names.push_back(input->name());
    }
    return names;
}

bool couldHold(const Type& type, const Tensor& tensor)
{
    const auto fitsSize = [](const Dim& dim, std::int64_t size) { return dim.size.value_or(size) == size; };
    return isFloat(type.dtype.value_or(tensor.dtype())) == isFloat(tensor.dtype()) &&
           (!type.shape || std::ranges::equal(*type.shape, tensor.sizes(), fitsSize));
}

std::map<std::string, Tensor> parametersOf(const Project& project)
{
    std::map<std::string, Tensor> parameters;
    for (const Value* input : project.graph->root()->inputs()) {
        if (input->isParameter())
            parameters[input->name()] = input->stored()->tensor;
    }
    for (const auto& [name, tensor] : project.inputs) {
        if (const auto known = parameters.find(name); known != parameters.end())
            known->second = tensor;
    }
    return parameters;
}

bool hasFoldableReader(const Value& parameter)
{
    const auto isKnown = [](const Value* input) { return input->isNone() || input->isParameter() || input->literal(); };
    return std::ranges::any_of(parameter.uses(),
                               [&](const Use& use) { return std::ranges::all_of(use.user->inputs(), isKnown); });
}

} // namespace

NamePairs pairInputs(const Graph& first, const NamedTensors& given, const Graph& second)
{
    const Names own = namesOfData(first);
    const Names others = namesOfData(second);
    return pairByNameThenOrder(own, others, [&](std::size_t a, std::size_t b) {
        return couldHold(second.findValue(others[b])->type(), *findTensor(given, own[a]));
    });
}

NamePairs pairOutputs(const NamedTensors& first, const NamedTensors& second)
{
    const auto namesOf = [](const NamedTensors& tensors) {
        Names names;
        std::ranges::transform(tensors, std::back_inserter(names), &NamedTensor::name);
        return names;
    };
    return pairByNameThenOrder(namesOf(first), namesOf(second), [&](std::size_t a, std::size_t b) {
        return first.size() == second.size() || first[a].tensor.sizes() == second[b].tensor.sizes();
    });
}

NamePairs pairParameters(const Project& first, const Project& second)
{
    const std::map<std::string, Tensor> own = parametersOf(first);
    const std::map<std::string, Tensor> others = parametersOf(second);
    // A parameter that only one model has may be a copy of a shared one, which then has another share of the gradient.
    std::multimap<std::int64_t, Fingerprint> strays;
    for (const auto& [side, opposite] : {std::pair(&own, &others), std::pair(&others, &own)}) {
        for (const auto& [name, tensor] : *side) {
            if (!opposite->contains(name))
                strays.emplace(tensor.count(), Fingerprint::of(tensor));
        }
    }
    const auto mayBeCopied = [&](const Tensor& tensor) {
        constexpr double sameElements = 1e-9;
        const auto [begin, end] = strays.equal_range(tensor.count());
        const Fingerprint print = begin == end ? Fingerprint() : Fingerprint::of(tensor);
        return std::any_of(begin, end,
                           [&](const auto& stray) { return print.distanceTo(stray.second) < sameElements; });
    };
    NamePairs pairs;
    for (const Value* input : first.graph->root()->inputs()) {
        const auto other = others.find(input->name());
        if (!input->isParameter() || other == others.end())
            continue;
        // An exporter may keep the name of a weight into which it has folded a normalisation.
        const Tensor& tensor = own.at(input->name());
        if (!isFloat(tensor.dtype()) || !sameBits(tensor, retypedFloats(other->second, realTypeOf(tensor.dtype()))))
            continue;
        const Value& twin = *second.graph->findValue(input->name());
        const bool mayBeFolded = !strays.empty() && (hasFoldableReader(*input) || hasFoldableReader(twin));
        if (!input->isFrozen() && !twin.isFrozen() && !mayBeFolded && !mayBeCopied(other->second))
            pairs.emplace_back(input->name(), input->name());
    }
    return pairs;
}

} // namespace backstep
