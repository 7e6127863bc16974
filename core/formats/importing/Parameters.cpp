#include "core/formats/importing/Parameters.h"

#include "core/tensor/OnDemand.h"

#include <cmath>

namespace backstep::importing {
namespace {

/// For a row-major tensor of floats.
template <typename Test>
bool everyElement(const Tensor& tensor, Test test)
{
    if (isComplex(tensor.dtype()))
        return everyElement(tensor.asPairs(), test);
    return heldAs(tensor.dtype()) == DType::Float32
               ? std::all_of(tensor.data<float>(), tensor.data<float>() + tensor.count(), test)
               : std::all_of(tensor.data<double>(), tensor.data<double>() + tensor.count(), test);
}

/// Zeros, a fill, a mask, an identity matrix: nothing that training left behind.
bool isPlainlyNoWeight(const Tensor& tensor)
{
    const double first = tensor.asPairs().at(Dims(tensor.asPairs().rank(), 0));
    return everyElement(tensor, [&](double element) { return element == first; }) ||
           everyElement(tensor, [](double element) { return element == std::round(element); });
}

bool isReadAsStatistic(const Value& value)
{
    constexpr int meanPosition = 3;
    return std::ranges::any_of(value.uses(), [](const Use& use) {
        return use.user->op() == "batch_normalization" && use.position >= meanPosition;
    });
}

bool isNamedAsStatistic(std::string_view name)
{
    return name.ends_with("running_mean") || name.ends_with("running_var") ||
           name.find("moving_mean") != std::string_view::npos || name.find("moving_variance") != std::string_view::npos;
}

} // namespace

Stored storedInitializer(const Tensor& tensor)
{
    if (!isFloat(tensor.dtype()))
        return {tensor};
    const bool finite = everyElement(sampleOf(tensor), [](double element) { return std::isfinite(element); });
    return {.tensor = tensor, .isParameter = true, .isFrozen = tensor.rank() == 0 || tensor.count() == 0 || !finite};
}

std::optional<Stored> storedConstant(const Tensor& tensor)
{
    if (!isFloat(tensor.dtype()) || tensor.rank() == 0 || tensor.count() == 0)
        return std::nullopt;
    Stored stored = storedInitializer(tensor);
    stored.isFrozen = stored.isFrozen || (isPlainlyNoWeight(sampleOf(tensor)) && isPlainlyNoWeight(tensor));
    return stored;
}

void freezeRunningStatistics(Graph& graph)
{
    for (Value* input : graph.root()->inputs()) {
        auto stored = input->stored();
        if (stored && stored->isParameter && (isReadAsStatistic(*input) || isNamedAsStatistic(input->name()))) {
            stored->isFrozen = true;
            input->setStored(stored);
        }
    }
}

} // namespace backstep::importing
