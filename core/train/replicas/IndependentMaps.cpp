#include "core/train/replicas/IndependentMaps.h"

#include <algorithm>
#include <map>
#include <utility>

namespace backstep {
namespace {

/// For each step, a number that it shares with the steps that it is connected to. -1 if it is the same for all
/// elements.
std::vector<int> componentsOfSteps(const Formula& formula)
{
    std::vector<int> components;
    for (const ScalarOp& step : formula.steps) {
        const int own = countOf(components);
        bool varies = step.primitive == Primitive::Iota;
        if (step.primitive == Primitive::Input) {
            const Dims& strides = formula.inputs[step.operands[0]].strides;
            varies = std::ranges::any_of(strides, [](std::int64_t stride) { return stride != 0; });
        }
        for (const int operand : step.operands) {
            if (const int other = operand < 0 || step.primitive == Primitive::Input ? -1 : components[operand];
                other >= 0) {
                std::ranges::replace(components, other, own);
                varies = true;
            }
        }
        components.push_back(varies ? own : -1);
    }
    return components;
}

MapPart partWithOutputs(const MapKernel& map, const std::vector<int>& outputs)
{
    const std::vector<ScalarOp>& steps = map.formula.steps;
    std::vector<bool> isNeeded(steps.size());
    for (const int output : outputs)
        isNeeded[map.outputs[output].step] = true;
    for (int index = countOf(steps) - 1; index >= 0; --index) {
        for (const int operand : steps[index].operands) {
            if (isNeeded[index] && operand >= 0 && steps[index].primitive != Primitive::Input)
                isNeeded[operand] = true;
        }
    }

    MapPart part{{{map.formula.sizes, {}, {}}, {}}, {}};
    Formula& formula = part.kernel.formula;
    std::vector<int> places(steps.size());
    for (int index = 0; index < countOf(steps); ++index) {
        if (!isNeeded[index])
            continue;
        places[index] = countOf(formula.steps);
        ScalarOp& step = formula.steps.emplace_back(steps[index]);
        if (step.primitive == Primitive::Input) {
            part.bindings.push_back(std::exchange(step.operands[0], countOf(formula.inputs)));
            formula.inputs.push_back(map.formula.inputs[part.bindings.back()]);
            continue;
        }
        for (int& operand : step.operands)
            operand = operand < 0 ? operand : places[operand];
    }
    for (const int output : outputs) {
        part.kernel.outputs.push_back({places[map.outputs[output].step], map.outputs[output].access});
        part.bindings.push_back(countOf(map.formula.inputs) + output);
    }
    return part;
}

} // namespace

std::vector<MapPart> independentPartsOf(const MapKernel& map)
{
    const std::vector<int> components = componentsOfSteps(map.formula);
    std::map<int, std::vector<int>> outputsByComponent;
    for (int output = 0; output < countOf(map.outputs); ++output)
        outputsByComponent[components[map.outputs[output].step]].push_back(output);
    std::vector<MapPart> parts;
    parts.reserve(outputsByComponent.size());
    for (const auto& [component, outputs] : outputsByComponent)
        parts.push_back(partWithOutputs(map, outputs));
    return parts;
}

} // namespace backstep
