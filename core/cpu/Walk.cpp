#include "core/cpu/Walk.h"

#include <array>
#include <cstring>

namespace backstep::cpu {
namespace {

/// Calls `visitor` with a zero of an unsigned type of that size, for work that only moves elements.
template <typename Visitor>
void visitWidth(std::int64_t bytes, Visitor visitor)
{
    if (bytes == 4)
        visitor(std::uint32_t{});
    else if (bytes == 8)
        visitor(std::uint64_t{});
    else
        visitor(std::uint8_t{});
}

/// `memcpy` keeps this legal for elements of any type, and compiles to plain moves.
template <typename Word>
void copyRun(std::byte* target, std::int64_t targetStride, const std::byte* source, std::int64_t sourceStride,
             std::int64_t length)
{
    constexpr std::int64_t width = sizeof(Word);
    constexpr std::int64_t worthACall = 8;
    if (targetStride == 1 && sourceStride == 1 && length >= worthACall) {
        std::memmove(target, source, static_cast<std::size_t>(length * width));
    } else if (targetStride == 1 && sourceStride == 0) {
        Word word{};
        std::memcpy(&word, source, width);
        std::array<Word, 32> many{};
        many.fill(word);
        std::int64_t i = 0;
        for (; i + std::ssize(many) <= length; i += std::ssize(many))
            std::memcpy(target + i * width, many.data(), sizeof many);
        for (; i < length; ++i)
            std::memcpy(target + i * width, &word, width);
    } else {
        for (std::int64_t i = 0; i < length; ++i)
            std::memmove(target + i * targetStride * width, source + i * sourceStride * width, width);
    }
}

} // namespace

Walk::Walk(DType dtype, DimsRef sizes, DimsRef strides) : m_elementBytes(static_cast<std::int64_t>(elementSize(dtype)))
{
    Axis* last = nullptr;
    for (std::size_t axis = sizes.size(); axis-- > 0;) {
        if (sizes[axis] <= 1)
            continue;
        if (last && strides[axis] == last->stride * last->size) {
            last->size *= sizes[axis];
            continue;
        }
        if (!last)
            last = &m_inner;
        else
            last = last == &m_inner ? &m_middle : &m_outer.emplace_back();
        *last = {sizes[axis], strides[axis]};
    }
}

std::int64_t Walk::rowOffset(std::int64_t row) const
{
    if (m_outer.empty())
        return row * m_middle.stride;
    std::int64_t offset = row % m_middle.size * m_middle.stride;
    row /= m_middle.size;
    for (const Axis& axis : m_outer) {
        offset += row % axis.size * axis.stride;
        row /= axis.size;
    }
    return offset;
}

void Walk::read(const std::byte* data, Tile tile, std::byte* packed) const
{
    visitWidth(m_elementBytes, [&]<typename Word>(Word) {
        forEachRun(tile, [&](std::int64_t offset, std::int64_t done, std::int64_t length) {
            copyRun<Word>(packed + done * m_elementBytes, 1, data + offset * m_elementBytes, stride(), length);
        });
    });
}

void Walk::write(std::byte* data, Tile tile, const std::byte* packed) const
{
    visitWidth(m_elementBytes, [&]<typename Word>(Word) {
        forEachRun(tile, [&](std::int64_t offset, std::int64_t done, std::int64_t length) {
            copyRun<Word>(data + offset * m_elementBytes, stride(), packed + done * m_elementBytes, 1, length);
        });
    });
}

const std::byte* Walk::view(const std::byte* data, Tile tile, std::byte* spare) const
{
    if (const std::byte* found = find(data, tile))
        return found;
    read(data, tile, spare);
    return spare;
}

} // namespace backstep::cpu
