#pragma once

#include <cstdint>

namespace backstep::gpu {

/// Threads in a workgroup whose threads need not cooperate, or have little to do. Within every device's limits.
constexpr std::int64_t smallGroup = 64;

/// What the shape of a device's shaders depends on. The defaults are the least that Vulkan promises.
struct Tuning {
    /// Threads in a workgroup that shares a sum or a tile.
    std::int64_t largeGroup = 128;
    std::int64_t sharedBytes = 16384;
    /// An estimate, since Vulkan does not tell: fewer workgroups than this leave part of the device idle.
    std::int64_t cores = 8;
    /// Whether the threads of a subgroup can read each other's registers.
    bool hasShuffle = false;

    /// Enough threads to hide the latency of memory.
    std::int64_t threadsAtOnce() const { return cores * 1024; }
};

/// Lavapipe silently ends a thread's loops after 65,535 iterations in all. No thread gets more than this, which also
/// keeps any one workgroup short.
constexpr std::int64_t loopBudget = 60000;

/// Work counts roughly in operations on one element. This much takes some tens of milliseconds on a weak GPU. Far
/// longer submissions freeze the desktop, or make the driver reset the device.
constexpr std::int64_t workPerSubmit = std::int64_t{1} << 31U;
constexpr std::int64_t workOfMemoryAccess = 16;
/// Even a weak GPU runs this many threads side by side, so fewer take no less time.
constexpr std::int64_t fewestThreadsCharged = 4096;

/// The uniform range that every device has.
constexpr std::size_t maxParameterBytes = 16384;

} // namespace backstep::gpu
