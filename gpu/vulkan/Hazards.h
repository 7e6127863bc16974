#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace backstep::gpu {

/// Device memory that a command reads, or writes and perhaps reads.
struct Touch {
    std::uint64_t address = 0;
    std::uint64_t bytes = 0;
    bool writes = false;
};

/// Says which commands need a barrier before them. It goes by addresses, so it sees a block that has been reused.
class Hazards {
public:
    /// Call it for every command, in order, and record the barriers that it asks for.
    bool needBarrierBefore(std::span<const Touch> command);

private:
    std::vector<Touch> m_sinceBarrier;
};

} // namespace backstep::gpu
