// A map that only moves elements, straight from where they are to where they go.

#include "core/cpu/CpuKernel.h"

#include <cstring>

namespace backstep::cpu {
namespace {

struct CopyAxis {
    std::int64_t size = 1;
    std::int64_t source = 0;
    std::int64_t target = 0;
};

/// Fastest first, merged where both sides allow, and at least two.
std::vector<CopyAxis> mergedAxes(DimsRef sizes, DimsRef source, DimsRef target)
{
    std::vector<CopyAxis> axes;
    for (std::size_t axis = sizes.size(); axis-- > 0;) {
        if (sizes[axis] == 1)
            continue;
        CopyAxis* last = axes.empty() ? nullptr : &axes.back();
        if (last && source[axis] == last->source * last->size && target[axis] == last->target * last->size)
            last->size *= sizes[axis];
        else
            axes.push_back({sizes[axis], source[axis], target[axis]});
    }
    axes.resize(std::max<std::size_t>(axes.size(), 2));
    return axes;
}

/// The rows of an image are too short to be worth a call each. The last piece overlaps the one before it.
void copyShortRow(std::byte* target, const std::byte* source, std::int64_t bytes)
{
    constexpr std::int64_t piece = 16;
    for (std::int64_t done = 0; done + piece < bytes; done += piece)
        std::memmove(target + done, source + done, piece);
    std::memmove(target + bytes - piece, source + bytes - piece, piece);
}

template <std::int64_t Width>
void copyRows(std::byte* target, const std::byte* source, CopyAxis rows, CopyAxis row)
{
    const std::int64_t bytes = row.size * Width;
    const bool isDense = row.source == 1 && row.target == 1 && bytes >= 16;
    for (; rows.size > 0; --rows.size, source += rows.source * Width, target += rows.target * Width) {
        if (isDense && bytes <= 256) {
            copyShortRow(target, source, bytes);
        } else if (isDense) {
            std::memmove(target, source, static_cast<std::size_t>(bytes));
        } else {
#pragma GCC unroll 4
            for (std::int64_t i = 0; i < row.size; ++i)
                std::memmove(target + i * row.target * Width, source + i * row.source * Width, Width);
        }
    }
}

Walk walkOfPlanes(DType dtype, const std::vector<CopyAxis>& axes, std::int64_t CopyAxis::* side)
{
    Dims sizes;
    Dims strides;
    for (std::size_t axis = axes.size(); axis-- > 2;) {
        sizes.push_back(axes[axis].size);
        strides.push_back(axes[axis].*side);
    }
    return {dtype, sizes, strides};
}

class Copy : public CpuKernel {
public:
    Copy(const Context& context, DType dtype, std::int64_t count, const std::vector<CopyAxis>& axes)
        : CpuKernel(context),
          m_row(axes[0]),
          m_rows(axes[1]),
          m_sourcePlanes(walkOfPlanes(dtype, axes, &CopyAxis::source)),
          m_targetPlanes(walkOfPlanes(dtype, axes, &CopyAxis::target)),
          m_rowCount(count / m_row.size)
    {
        constexpr std::int64_t worthSharing = 12'000;
        m_parts = static_cast<int>(std::clamp<std::int64_t>(count / worthSharing, 1, context.workers->count()));
    }

    void run(std::span<const Binding> bindings, Workers& workers) override
    {
        const std::byte* source = bytesOf(bindings[0], m_sourcePlanes);
        std::byte* target = bytesOf(bindings[1], m_targetPlanes);
        if (m_parts == 1)
            copy(target, source, {0, m_rowCount});
        else
            workers.run(m_parts, [&](int part, int) { copy(target, source, shareOf(m_rowCount, 1, part, m_parts)); });
    }

private:
    void copy(std::byte* target, const std::byte* source, Tile share) const
    {
        const std::int64_t width = m_sourcePlanes.elementBytes();
        const auto copier = width == 4 ? copyRows<4> : width == 8 ? copyRows<8> : copyRows<1>;
        std::int64_t plane = share.start / m_rows.size;
        for (std::int64_t first = share.start % m_rows.size; share.length > 0; first = 0, ++plane) {
            const CopyAxis rows{std::min(m_rows.size - first, share.length), m_rows.source, m_rows.target};
            copier(target + (m_targetPlanes.offsetOf(plane) + first * rows.target) * width,
                   source + (m_sourcePlanes.offsetOf(plane) + first * rows.source) * width, rows, m_row);
            share.length -= rows.size;
        }
    }

    CopyAxis m_row;
    CopyAxis m_rows;
    Walk m_sourcePlanes;
    Walk m_targetPlanes;
    std::int64_t m_rowCount;
    int m_parts = 1;
};

} // namespace

std::unique_ptr<CpuKernel> compileCopy(const Context& context, const MapKernel& kernel)
{
    const Formula& formula = kernel.formula;
    if (formula.steps.size() != 1 || formula.inputs.size() != 1 || formula.steps[0].primitive != Primitive::Input ||
        kernel.outputs.size() != 1)
        return nullptr;
    const Access& source = formula.inputs[0];
    const std::vector<CopyAxis> axes = mergedAxes(formula.sizes, source.strides, kernel.outputs[0].access.strides);
    // A map fills faster, and shares one long row among threads.
    if (axes[0].source == 0 || axes[1].size == 1)
        return nullptr;
    return std::make_unique<Copy>(context, source.dtype, elementCount(formula.sizes), axes);
}

} // namespace backstep::cpu
