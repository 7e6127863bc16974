#pragma once

#include "core/cpu/Walk.h"

#include <array>

namespace backstep::cpu {

/// Room for a tile of any type. The extra cache line keeps neighbours out of each other's cache sets.
struct alignas(64) Register {
    std::array<std::byte, tileLength * sizeof(double) + 64> bytes;

    std::byte* data() { return bytes.data(); }
};

/// Scratch memory that a device's kernels share, so that a launch allocates nothing.
class Workspace {
public:
    Register* registers(int count)
    {
        if (count > m_registerCount) {
            m_registers.resize(static_cast<std::size_t>(count));
            m_registerCount = count;
        }
        return m_registers.data();
    }

    double* sums(std::int64_t count)
    {
        if (count > std::ssize(m_sums))
            m_sums.resize(static_cast<std::size_t>(count));
        return m_sums.data();
    }

private:
    std::vector<Register> m_registers;
    int m_registerCount = 0;
    std::vector<double> m_sums;
};

} // namespace backstep::cpu
