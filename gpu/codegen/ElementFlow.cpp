#include "gpu/codegen/ElementFlow.h"

#include "gpu/codegen/Pass.h"

#include <numeric>

namespace backstep::gpu {
namespace {

struct PortAccess {
    MapPort port;
    LoopKernel::Operand operand;
    DType dtype = DType::Float32;
    Reach reach;
    /// Sizes and strides, with as few axes as give the same offset for each position.
    std::vector<std::pair<std::int64_t, std::int64_t>> axes;
};

PortAccess describePort(MapPort port, const LoopKernel::Operand& operand, DimsRef sizes, const Access& access)
{
    PortAccess result{port, operand, access.dtype, Reach::of(sizes, access.strides)};
    for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
        if (sizes[axis] == 1)
            continue;
        const std::int64_t stride = access.strides[axis];
        if (!result.axes.empty() && result.axes.back().second == sizes[axis] * stride)
            result.axes.back() = {result.axes.back().first * sizes[axis], stride};
        else
            result.axes.emplace_back(sizes[axis], stride);
    }
    return result;
}

/// On any two trips.
bool mayMeet(const PortAccess& first, const PortAccess& second)
{
    if (first.operand.binding != second.operand.binding)
        return false;
    // The distance between their lowest elements changes only by multiples of the period.
    const std::int64_t distance = second.operand.offset + second.reach.first - first.operand.offset - first.reach.first;
    const std::int64_t period = std::gcd(first.operand.stride, second.operand.stride);
    if (period == 0)
        return distance < first.reach.count && -distance < second.reach.count;
    const std::int64_t ahead = (distance % period + period) % period;
    return ahead < first.reach.count || period - ahead < second.reach.count;
}

/// Whether on any two trips they are either the very same view, or apart.
bool meetOnlyInStep(const PortAccess& first, const PortAccess& second)
{
    const std::int64_t period =
        std::gcd(std::gcd(first.operand.stride, second.operand.stride), second.operand.offset - first.operand.offset);
    return first.axes == second.axes && (period == 0 || period >= first.reach.count);
}

/// Whether `read` is always where `write` was `lag` trips before. Three trips tell a line from an alternation.
bool follows(const PortAccess& read, const PortAccess& write, std::int64_t lag)
{
    return std::ranges::all_of(std::array{0, 1, 2}, [&](std::int64_t trip) {
        return read.operand.offsetOn(trip + lag) == write.operand.offsetOn(trip);
    });
}

std::optional<KeptInput> keep(const PortAccess& read, const std::vector<PortAccess>& writes)
{
    const auto meets = [&](const PortAccess& write) { return mayMeet(write, read); };
    const auto write = std::ranges::find_if(writes, meets);
    if (write == writes.end())
        return read.operand.stride == 0 ? std::optional(KeptInput{read.port, read.dtype}) : std::nullopt;
    const bool isOverwrittenFirst = write->port.step < read.port.step && follows(read, *write, 0);
    if (std::ranges::count_if(writes, meets) > 1 || isOverwrittenFirst || !follows(read, *write, 1))
        return std::nullopt;
    return KeptInput{read.port, read.dtype, write->port};
}

} // namespace

std::optional<std::vector<KeptInput>> traceElementFlow(const LoopKernel& loop)
{
    std::vector<PortAccess> reads;
    std::vector<PortAccess> writes;
    for (int step = 0; step < countOf(loop.steps); ++step) {
        const auto* map = std::get_if<MapKernel>(&loop.steps[step].kernel);
        if (!map)
            return std::nullopt;
        const Formula& formula = map->formula;
        auto operand = loop.steps[step].operands.begin();
        for (int input = 0; input < countOf(formula.inputs); ++input)
            reads.push_back(describePort({step, input}, *operand++, formula.sizes, formula.inputs[input]));
        for (int output = 0; output < countOf(map->outputs); ++output)
            writes.push_back(describePort({step, output}, *operand++, formula.sizes, map->outputs[output].access));
    }

    for (const PortAccess& write : writes) {
        const auto isSafe = [&](const PortAccess& other) {
            return !mayMeet(write, other) || meetOnlyInStep(write, other);
        };
        if (!std::ranges::all_of(reads, isSafe) || !std::ranges::all_of(writes, isSafe))
            return std::nullopt;
    }
    std::vector<KeptInput> kept;
    for (const PortAccess& read : reads) {
        if (const std::optional<KeptInput> input = keep(read, writes))
            kept.push_back(*input);
    }
    return kept;
}

} // namespace backstep::gpu
