#pragma once

#include "core/runtime/machine/Machine.h"

namespace backstep {

/// One advance of a machine, for an observer that looks at each value and each gradient once.
class Crossing {
public:
    Crossing() = default;
    /// Before the advance.
    explicit Crossing(const Machine& machine) : m_block(machine.blockIndexAt(machine.depth())), m_index(machine.index())
    {
    }

    /// After it: the first and the last gap of the present block that it has reached. A value is there from the gap
    /// after its node on, and its gradient is complete in the same gap.
    std::pair<int, int> gapsReached(const Machine& machine) const
    {
        const int index = machine.index();
        if (machine.blockIndexAt(machine.depth()) != m_block)
            return {index, index};
        if (machine.localPass() == Pass::Forward)
            return {m_index + 1, index};
        return {index, index < m_index ? m_index - 1 : index};
    }

private:
    int m_block = 0;
    int m_index = 0;
};

} // namespace backstep
