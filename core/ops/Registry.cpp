#include "core/ops/Checks.h"
#include "core/ops/Family.h"
#include "core/ops/GradientOperators.h"
#include "core/ops/Recorded.h"
#include "core/ops/Scientific.h"
#include "core/ops/Xla.h"
#include "core/ops/matrices/Matrices.h"

#include <tuple>
#include <unordered_map>

namespace backstep {
namespace {

std::vector<Operator> makeRegistry()
{
    std::vector<Operator> registry;
    ops::addActivations({registry, "activation"});
    ops::addArithmetic({registry, "arithmetic"});
    ops::addAttention({registry, "attention"});
    ops::addBessel({registry, "function"});
    ops::addBits({registry, "bits"});
    ops::addComplex({registry, "complex"});
    ops::addControl({registry, "control"});
    ops::addConvolutions({registry, "convolution"});
    ops::addCreation({registry, "creation"});
    ops::addCtc({registry, "loss"});
    ops::addDecompositions({registry, "linear algebra"});
    ops::addDetection({registry, "detection"});
    ops::addFunctions({registry, "function"});
    ops::addGammaFunctions({registry, "function"});
    ops::addIndexing({registry, "indexing"});
    ops::addLeastSquares({registry, "linear algebra"});
    ops::addLinearAlgebra({registry, "linear algebra"});
    ops::addLists({registry, "list"});
    ops::addLogic({registry, "logic"});
    ops::addLosses({registry, "loss"});
    ops::addNgrams({registry, "indexing"});
    ops::addNormalFunctions({registry, "function"});
    ops::addNormalizations({registry, "normalization"});
    ops::addPixels({registry, "convolution"});
    ops::addOptimizers({registry, "optimizer"});
    ops::addPooling({registry, "convolution"});
    ops::addQuantization({registry, "quantization"});
    ops::addRandom({registry, "random"});
    ops::addRecorded({registry, "recorded"});
    ops::addReductions({registry, "reduction"});
    ops::addResampling({registry, "convolution"});
    ops::addSamplers({registry, "random"});
    ops::addScans({registry, "reduction"});
    ops::addSegments({registry, "reduction"});
    ops::addShapes({registry, "shape"});
    ops::addSignals({registry, "signal"});
    ops::addSlicing({registry, "slicing"});
    ops::addSolvers({registry, "linear algebra"});
    ops::addSorting({registry, "reduction"});
    ops::addSpectra({registry, "signal"});
    ops::addSubscripts({registry, "indexing"});
    ops::addStartedSlices({registry, "indexing"});
    ops::addThreefry({registry, "random"});
    ops::addTails({registry, "function"});
    ops::addWarping({registry, "convolution"});
    std::ranges::for_each(registry, ops::addPromotion);
    std::ranges::for_each(registry, ops::addInPlaceCheck);
    std::ranges::sort(registry, {}, [](const Operator& entry) { return std::tie(entry.family, entry.name); });
    return registry;
}

} // namespace

const std::vector<Operator>& allOperators()
{
    static const std::vector<Operator> registry = makeRegistry();
    return registry;
}

const Operator* findOperator(std::string_view name)
{
    static const auto byName = [] {
        std::unordered_map<std::string_view, const Operator*> index;
        for (const Operator& entry : allOperators())
            index.emplace(entry.name, &entry);
        return index;
    }();
    const auto found = byName.find(name);
    return found == byName.end() ? findGradientOperator(name) : found->second;
}

const Operator& definitionOf(const Node& node)
{
    static const Operator unknown;
    const Operator* definition = findOperator(node.op());
    return definition ? *definition : unknown;
}

Port::Role Operator::roleOf(int position) const
{
    return inputs.empty() ? Port::Role::Data : inputs[std::min(position, countOf(inputs) - 1)].role;
}

std::optional<DType> givenDType(const Node& node, std::string_view name)
{
    const auto* text = givenAttribute<std::string>(node, name);
    return text ? parseDType(*text) : std::nullopt;
}

} // namespace backstep
