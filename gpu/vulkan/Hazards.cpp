#include "gpu/vulkan/Hazards.h"

#include <algorithm>

namespace backstep::gpu {
namespace {

/// Past this, a barrier costs less than the search.
constexpr std::size_t mostTouchesRemembered = 64;

bool conflict(const Touch& first, const Touch& second)
{
    return (first.writes || second.writes) && std::max(first.address, second.address) <
                                                  std::min(first.address + first.bytes, second.address + second.bytes);
}

} // namespace

bool Hazards::needBarrierBefore(std::span<const Touch> command)
{
    if (command.empty())
        return false;
    const auto mustWait = [&](const Touch& touch) {
        return std::ranges::any_of(m_sinceBarrier, [&](const Touch& earlier) { return conflict(earlier, touch); });
    };
    const bool isNeeded = m_sinceBarrier.size() > mostTouchesRemembered || std::ranges::any_of(command, mustWait);
    if (isNeeded)
        m_sinceBarrier.clear();
    m_sinceBarrier.insert(m_sinceBarrier.end(), command.begin(), command.end());
    return isNeeded;
}

} // namespace backstep::gpu
