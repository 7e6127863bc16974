#pragma once

#include "core/runtime/program/Program.h"

namespace backstep {

/// Which values affect which others, judged by the graph's structure alone.
class Dependence {
public:
    struct Edge {
        Slot from = 0;
        Slot to = 0;
        /// The node that it passes through; null where a value enters or leaves a block that is differentiated.
        const Program::NodeInfo* node = nullptr;
        /// Of that node.
        int block = 0;
        /// False through a detach, an integer cast, a rounding or a comparison.
        bool isSmooth = true;
        /// The node reads the shape or the dtype, and no element.
        bool readsOnlyType = false;

        bool readsElements() const { return !readsOnlyType; }
        bool passesGradient() const { return isSmooth && !readsOnlyType; }
    };
    using Filter = std::function<bool(const Edge&)>;

    explicit Dependence(const Program& program);

    const std::vector<Edge>& edgesFrom(Slot slot) const { return m_from[slot]; }
    const std::vector<Edge>& edgesInto(Slot slot) const { return m_into[slot]; }
    /// By slot: whether it affects `target`, or is `target`, over edges that `follows` accepts.
    std::vector<bool> upstreamOf(Slot target, const Filter& follows) const;
    std::vector<bool> downstreamOf(Slot source, const Filter& follows) const;
    std::vector<bool> downstreamOfAny(std::vector<Slot> sources, const Filter& follows) const;

private:
    void add(const Edge& edge);
    void addFrame(const Program& program, const Program::NodeInfo& frame, int block);

    std::vector<std::vector<Edge>> m_from;
    std::vector<std::vector<Edge>> m_into;
};

} // namespace backstep
