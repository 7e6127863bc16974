#pragma once

#include "core/cpu/Walk.h"

#include <array>

namespace backstep::cpu {

/// Room for a tile of any type. The extra cache line keeps neighbours out of each other's cache sets.
struct alignas(64) Register {
    std::array<std::byte, tileLength * sizeof(double) + 64> bytes;

    std::byte* data() { return bytes.data(); }
};

/// Scratch memory that a thread's kernels share, so that a launch allocates nothing.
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

    template <typename Total>
    Total* totals(std::int64_t count)
    {
        const auto bytes = static_cast<std::size_t>(count) * sizeof(Total);
        if (bytes > m_totals.size())
            m_totals.resize(bytes);
        return reinterpret_cast<Total*>(m_totals.data());
    }

private:
    std::vector<Register> m_registers;
    int m_registerCount = 0;
    std::vector<std::byte> m_totals;
};

} // namespace backstep::cpu
