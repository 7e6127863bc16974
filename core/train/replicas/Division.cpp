#include "core/train/replicas/Division.h"

#include <algorithm>

namespace backstep {
namespace {

/// Null for a buffer on the host.
const DistributedBuffer* distributedIn(const Binding& binding)
{
    return binding.buffer->isOnHost() ? nullptr : static_cast<const DistributedBuffer*>(binding.buffer);
}

/// The split of a buffer under which the positions of each row of `division` touch only that row, if there is one.
std::optional<RowSplit> splitAlong(const IndexSpace& space, const Division& division, const Access& access,
                                   const Binding& binding)
{
    const std::int64_t step = access.strides[*division.axis];
    const RowSplit split{step * division.rowLength, division.rows};
    if (step <= 0 || binding.buffer->count() % split.period() != 0)
        return std::nullopt;
    // The other axes must skip whole periods, or else together stay inside the first row.
    std::int64_t lowest = binding.offset % split.period();
    std::int64_t highest = lowest + (division.rowLength - 1) * step;
    for (int axis = 0; axis < countOf(space.sizes); ++axis) {
        if (const std::int64_t stride = access.strides[axis]; axis != division.axis && stride % split.period() != 0)
            (stride < 0 ? lowest : highest) += (space.sizes[axis] - 1) * stride;
    }
    return lowest >= 0 && highest < split.stride ? std::optional(split) : std::nullopt;
}

std::optional<Distribution> distributionFor(const IndexSpace& space, const Division& division, int position,
                                            const Binding& binding)
{
    const int axis = *division.axis;
    const bool isWritten = position >= space.firstWritten;
    if (isWritten && space.axes[axis] == IndexSpace::Axis::Summed)
        return Distribution{Distribution::Kind::Terms, {}};
    if (!isWritten && space.accesses[position].strides[axis] == 0)
        return Distribution();
    const DistributedBuffer* buffer = distributedIn(binding);
    const std::optional<RowSplit> split = splitAlong(space, division, space.accesses[position], binding);
    const bool isAtHand = split && buffer && buffer->split() && *buffer->split() == *split;
    // Where a replica's positions are one run, it can read them in the whole buffer, with no copy.
    if (!isWritten && !isAtHand && space.sizes[axis] == division.rowLength * division.rows)
        return Distribution();
    return split ? std::optional(Distribution{Distribution::Kind::Rows, *split}) : std::nullopt;
}

std::optional<Division> divisionAlong(const IndexSpace& space, std::span<const Binding> bindings, Division division)
{
    for (int position = 0; position < countOf(bindings); ++position) {
        const std::optional<Distribution> wanted = distributionFor(space, division, position, bindings[position]);
        if (!wanted)
            return std::nullopt;
        // A buffer is written in one distribution at a time.
        for (int earlier = space.firstWritten; earlier < position; ++earlier) {
            if (bindings[earlier].buffer == bindings[position].buffer && division.distributions[earlier] != *wanted)
                return std::nullopt;
        }
        division.distributions.push_back(*wanted);
    }
    return division;
}

/// The division in which each replica works on its own rows of one binding.
std::optional<Division> divisionByRowsOf(const IndexSpace& space, std::span<const Binding> bindings, int position)
{
    const DistributedBuffer* buffer = distributedIn(bindings[position]);
    if (!buffer || !buffer->split() || space.overwritesAll(position, buffer->count()))
        return std::nullopt;
    const RowSplit split = *buffer->split();
    for (int axis = 0; axis < countOf(space.sizes); ++axis) {
        const std::int64_t step = space.accesses[position].strides[axis];
        if (space.axes[axis] == IndexSpace::Axis::Indivisible || step <= 0 || split.stride % step != 0 ||
            space.sizes[axis] * step % split.period() != 0)
            continue;
        std::optional<Division> division = divisionAlong(space, bindings, {axis, split.stride / step, split.rows, {}});
        if (division && division->distributions[position].kind == Distribution::Kind::Rows)
            return division;
    }
    return std::nullopt;
}

/// A gradient that adds up over trips or uses is summed over the replicas once, at the end.
bool postponesSum(const IndexSpace& space, std::span<const Binding> bindings)
{
    bool hasTerms = false;
    for (const Binding& binding : bindings.first(space.firstWritten)) {
        const DistributedBuffer* buffer = distributedIn(binding);
        hasTerms = hasTerms || (buffer && buffer->isOnlyTerms() && static_cast<double>(buffer->count()) >= space.work);
    }
    return hasTerms && space.isLinear;
}

} // namespace

AxisPart Division::partOf(Replicas::Share share) const
{
    return {*axis, rows * rowLength, share.first * rowLength, share.count * rowLength};
}

IndexSpace Division::localSpace(IndexSpace space, Replicas::Share share) const
{
    if (!axis)
        return space;
    space.sizes[*axis] = space.sizes[*axis] / rows * share.count;
    for (std::size_t binding = 0; binding < distributions.size(); ++binding) {
        if (distributions[binding].kind != Distribution::Kind::Rows)
            continue;
        for (std::int64_t& stride : space.accesses[binding].strides)
            stride = stride % distributions[binding].split.period() == 0 ? stride / rows * share.count : stride;
    }
    return space;
}

std::int64_t Division::localOffset(const IndexSpace& space, int binding, std::int64_t offset,
                                   Replicas::Share share) const
{
    const auto& [kind, split] = distributions[binding];
    if (!axis || kind == Distribution::Kind::Terms)
        return offset;
    if (share.count == 0)
        return 0;
    if (kind == Distribution::Kind::Whole)
        return offset + share.first * rowLength * space.accesses[binding].strides[*axis];
    return offset / split.period() * split.stride * share.count + offset % split.period();
}

Division divide(const IndexSpace& space, std::span<const Binding> bindings)
{
    for (int position = 0; position < countOf(bindings) && space.work > 0; ++position) {
        if (std::optional<Division> division = divisionByRowsOf(space, bindings, position))
            return std::move(*division);
    }
    const Distribution all{postponesSum(space, bindings) ? Distribution::Kind::Terms : Distribution::Kind::Whole, {}};
    return {std::nullopt, 1, 1, std::vector(bindings.size(), all)};
}

} // namespace backstep
