#pragma once

#include <cstdint>
#include <vector>

namespace backstep::canvas {

/// Finds integers that keep required distances and come as near as they can to preferred ones.
/// Both the columns and the heights of a layout are such a problem.
///
/// It is the dual of a minimum-cost flow, whose node potentials are the answer. They meet the
/// requirements after every step, so on a huge problem the search can stop early.
class DifferenceSolver {
public:
    explicit DifferenceSolver(int count);

    /// x[second] - x[first] >= distance. Requirements must not form a cycle.
    void require(int first, int second, int distance);
    /// Costs weight * |x[second] - x[first] - distance|.
    void prefer(int first, int second, int distance, int weight);
    std::vector<int> solve();

private:
    /// An arc's reverse is its neighbour: index ^ 1.
    struct Arc {
        int to = 0;
        int cost = 0;
        int capacity = 0;
    };

    void addArcs(int from, int to, int cost, int capacity, int reverseCapacity);
    int reducedCost(int arc) const;
    void push(int arc, int amount);
    void packTightly();
    int findDeficit(int source);

    std::vector<Arc> m_arcs;
    std::vector<std::vector<int>> m_outgoing;
    std::vector<int> m_potential;
    std::vector<int> m_excess;
    // Of the search in progress.
    std::vector<int> m_distance;
    std::vector<int> m_arrivedBy;
    std::int64_t m_work = 0;
};

} // namespace backstep::canvas
