#include "core/project/Training.h"

#include "core/base/Ascii.h"
#include "core/base/Error.h"

#include <fmt/format.h>

#include <cmath>

namespace backstep {
namespace {

std::size_t choiceNamed(std::string_view name, std::span<const std::string_view> choices)
{
    const auto isSameLetter = [](char given, char known) { return (given == '_' ? '-' : lowerLetter(given)) == known; };
    const auto found = std::ranges::find_if(
        choices, [&](std::string_view choice) { return std::ranges::equal(name, choice, isSameLetter); });
    if (found == choices.end())
        fail("'{}' is none of {}", name, fmt::join(choices, ", "));
    return found - choices.begin();
}

} // namespace

TrainingOptions::Optimizer TrainingOptions::optimizerNamed(std::string_view name)
{
    return static_cast<Optimizer>(choiceNamed(name, optimizerNames));
}

TrainingOptions::Criterion TrainingOptions::criterionNamed(std::string_view name)
{
    return static_cast<Criterion>(choiceNamed(name, criterionNames));
}

void TrainingOptions::requireValid() const
{
    for (const auto& [name, number] :
         {std::pair{"learning rate", rate}, {"momentum", momentum}, {"weight decay", weightDecay.value_or(0)}}) {
        if (!std::isfinite(number) || number < 0)
            fail("the {} cannot be {}", name, number);
    }
    if (clipNorm && !(*clipNorm > 0))
        fail("gradients cannot be clipped to a norm of {}", *clipNorm);
    if (batchSize.value_or(1) < 1)
        fail("a batch cannot have {} rows", *batchSize);
    if (momentum != 0 && optimizer != Optimizer::Sgd)
        fail("momentum is an option of sgd, and the optimiser is {}",
             optimizerNames.at(static_cast<std::size_t>(optimizer)));
    if (target.empty() != (criterion == Criterion::None))
        fail("a criterion and a target go together, as in --criterion mse --target y");
}

} // namespace backstep
