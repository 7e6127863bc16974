#include "core/jit/Epilogues.h"

namespace backstep {
namespace {

/// The input of the map `tail` that is the result of `head`, element for element, if no other views that result.
std::optional<int> fedInputOf(const Schedule::Launch& head, const Schedule::Launch& tail)
{
    const Schedule::View& result = head.bindings.back();
    const auto fed = std::ranges::find(tail.bindings, result.storage, &Schedule::View::storage);
    if (std::ranges::count(tail.bindings, result.storage, &Schedule::View::storage) != 1 || tail.mayTakeOver ||
        !fed->layout.isRowMajor() || elementCount(fed->layout.sizes) != elementCount(result.layout.sizes))
        return std::nullopt;
    const int position = static_cast<int>(fed - tail.bindings.begin());
    const bool isInput = position < countOf(tail.bindings) - writtenCount(tail.kernel);
    return isInput && fed->shift < 0 ? std::optional(position) : std::nullopt;
}

bool appendEpilogue(Schedule::Launch& head, const Schedule::Launch& tail)
{
    const auto* map = std::get_if<MapKernel>(&tail.kernel);
    const auto* reduction = std::get_if<ReduceKernel>(&head.kernel);
    const auto* product = std::get_if<MatMulKernel>(&head.kernel);
    const std::optional<int> fed = map && (reduction || product) ? fedInputOf(head, tail) : std::nullopt;
    if (!fed)
        return false;
    FusedKernel fused{.tail = *map, .fedInput = *fed};
    if (reduction)
        fused.head = *reduction;
    else
        fused.head = *product;

    const auto firstOutput = tail.bindings.end() - writtenCount(tail.kernel);
    const auto inserted = head.bindings.insert(head.bindings.end() - 1, tail.bindings.begin(), firstOutput);
    head.bindings.erase(inserted + *fed);
    head.bindings.insert(head.bindings.end(), firstOutput, tail.bindings.end());
    head.origins.insert(head.origins.end(), tail.origins.begin(), tail.origins.end());
    head.kernel = std::move(fused);
    return true;
}

} // namespace

void fuseEpilogues(Schedule& schedule)
{
    std::vector<Schedule::Step> fused;
    for (Schedule::Step& step : schedule.stepsOf(Schedule::Phase::Device)) {
        if (fused.empty() ||
            !appendEpilogue(std::get<Schedule::Launch>(fused.back()), std::get<Schedule::Launch>(step)))
            fused.push_back(std::move(step));
    }
    schedule.stepsOf(Schedule::Phase::Device) = std::move(fused);
}

} // namespace backstep
