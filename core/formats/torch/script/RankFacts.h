#pragma once

#include "core/formats/torch/script/Heap.h"

namespace backstep::script {

/// Learns the ranks of tensors from the program's own tests, such as `x.dim() == 2` or `b, t = x.size()`.
/// What it learns holds on one path, so it goes into that path's layer of the heap.
class RankFacts {
public:
    /// Takes note of a call of an operator, with its arguments resolved.
    void noteCall(const aten::Invocation& resolved, const Symbol& result);
    void noteUnpacking(Layer& path, ValueId sequence, int count) const;
    /// On entering a branch.
    void assume(Layer& path, ValueId condition, bool truth) const;

private:
    /// A run-time bool that says something about the rank of a tensor.
    struct RankTest {
        ValueId tensor = -1;
        int rank = 0;
        bool holdsIfTrue = true;
    };

    /// The tensor of each run-time `size()`, and of each `dim()`.
    std::map<ValueId, ValueId> m_shapes;
    std::map<ValueId, ValueId> m_ranks;
    std::map<ValueId, RankTest> m_rankTests;
    std::map<ValueId, ValueId> m_negations;
};

} // namespace backstep::script
