#include "ui/canvas/layout/Ordering.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <random>

namespace backstep::canvas {
namespace {

using Order = std::vector<std::vector<int>>;

/// Sifting is quadratic in the size of a column.
constexpr int LargestSiftedColumn = 32;
constexpr int LargestSiftedGraph = 20'000;
/// Small graphs get several starts, up to about this many links in all.
constexpr int LinkBudget = 1500;
constexpr int MostStarts = 12;

class CrossingReducer {
public:
    explicit CrossingReducer(const LayeredGraph& graph)
        : m_graph(graph), m_order(graph.gaps.size() + 1), m_key(graph.vertices.size())
    {
        for (const LayeredGraph::Vertex& vertex : graph.vertices) {
            m_firstSlot.push_back(static_cast<int>(m_rows.size()) - vertex.firstColumn);
            m_rows.resize(m_rows.size() + vertex.lastColumn - vertex.firstColumn + 1);
        }
        for (int vertex = 0; vertex < std::ssize(graph.vertices); ++vertex) {
            for (int at = graph.vertices[vertex].firstColumn; at <= graph.vertices[vertex].lastColumn; ++at)
                m_order[at].push_back(vertex);
        }
        for (const auto& gap : graph.gaps)
            m_linkCount += static_cast<int>(gap.size());
    }

    Order run()
    {
        Order best;
        std::int64_t fewest = std::numeric_limits<std::int64_t>::max();
        std::minstd_rand random; // NOLINT(cert-msc32-c,cert-msc51-cpp): a layout must be the same every time.
        const int starts = std::clamp(LinkBudget / (m_linkCount + 1), 1, MostStarts);
        for (int start = 0; start < starts && fewest > 0; ++start) {
            for (int vertex = 0; vertex < std::ssize(m_key); ++vertex)
                m_key[vertex] = start == 0 ? vertex : static_cast<double>(random());
            for (int column = 0; column < std::ssize(m_order); ++column)
                sortByKey(column);
            for (int round = 0; round < 4 && fewest > 0; ++round) {
                sweep(round % 2 == 0);
                for (int column = 0; m_linkCount <= LargestSiftedGraph && column < std::ssize(m_order); ++column)
                    sift(column);
                if (const std::int64_t count = crossings(); count < fewest) {
                    fewest = count;
                    best = m_order;
                }
            }
        }
        return best;
    }

private:
    /// Where the links of a vertex end in the columns on either side.
    struct Reach {
        std::vector<double> left;
        std::vector<double> right;
    };

    int rowOf(int vertex, int column) const { return m_rows[m_firstSlot[vertex] + column]; }

    double level(int vertex, int column, int y) const
    {
        return rowOf(vertex, column) + (y + 1.0) / (m_graph.vertices[vertex].height + 2.0);
    }

    void numberRows(int column)
    {
        for (int row = 0; row < std::ssize(m_order[column]); ++row)
            m_rows[m_firstSlot[m_order[column][row]] + column] = row;
    }

    void sortByKey(int column)
    {
        std::ranges::stable_sort(m_order[column], {}, [this](int vertex) { return m_key[vertex]; });
        numberRows(column);
    }

    void sweep(bool rightwards)
    {
        const int last = static_cast<int>(m_graph.gaps.size());
        for (int step = 1; step <= last; ++step) {
            const int column = rightwards ? step : last - step;
            sortByNeighbours(column, rightwards ? column - 1 : column + 1);
        }
    }

    void sortByNeighbours(int column, int fixed)
    {
        std::vector<double> sums(m_order[column].size());
        std::vector<int> counts(sums.size());
        for (const LayeredGraph::Link& link : m_graph.gaps[std::min(column, fixed)]) {
            const int row = rowOf(fixed < column ? link.to : link.from, column);
            sums[row] += fixed < column ? level(link.from, fixed, link.fromY) : level(link.to, fixed, link.toY);
            ++counts[row];
        }
        double previous = 0;
        for (int row = 0; row < std::ssize(sums); ++row) {
            const int vertex = m_order[column][row];
            if (m_graph.vertices[vertex].firstColumn <= fixed && fixed <= m_graph.vertices[vertex].lastColumn)
                previous = level(vertex, fixed, 0);
            else if (counts[row] > 0)
                previous = sums[row] / counts[row];
            m_key[vertex] = previous;
        }
        sortByKey(column);
    }

    /// By row.
    std::vector<Reach> reachesOf(int column) const
    {
        std::vector<Reach> reaches(m_order[column].size());
        if (column > 0) {
            for (const LayeredGraph::Link& link : m_graph.gaps[column - 1])
                reaches[rowOf(link.to, column)].left.push_back(level(link.from, column - 1, link.fromY));
        }
        if (column < std::ssize(m_graph.gaps)) {
            for (const LayeredGraph::Link& link : m_graph.gaps[column])
                reaches[rowOf(link.from, column)].right.push_back(level(link.to, column + 1, link.toY));
        }
        return reaches;
    }

    /// The crossings gained when a vertex with the first links moves from above one with the second to below it.
    static int costOfPassing(const std::vector<double>& moving, const std::vector<double>& passed)
    {
        int cost = 0;
        for (const double mine : moving) {
            for (const double theirs : passed)
                cost += static_cast<int>(mine < theirs) - static_cast<int>(mine > theirs);
        }
        return cost;
    }

    /// Moves each vertex that lies in this column alone to its best row.
    void sift(int column)
    {
        std::vector<int>& order = m_order[column];
        if (order.size() < 2 || order.size() > LargestSiftedColumn)
            return;
        const std::vector<Reach> reaches = reachesOf(column);
        for (const int vertex : std::vector(order)) {
            if (m_graph.vertices[vertex].firstColumn != m_graph.vertices[vertex].lastColumn)
                continue;
            const Reach& mine = reaches[rowOf(vertex, column)];
            const auto place = std::ranges::find(order, vertex);
            const auto oldRow = place - order.begin();
            order.erase(place);
            std::vector<int> costs{0};
            for (const int other : order) {
                const Reach& theirs = reaches[rowOf(other, column)];
                costs.push_back(costs.back() + costOfPassing(mine.left, theirs.left) +
                                costOfPassing(mine.right, theirs.right));
            }
            const auto cheapest = std::ranges::min_element(costs);
            order.insert(order.begin() + (*cheapest < costs[oldRow] ? cheapest - costs.begin() : oldRow), vertex);
        }
        numberRows(column);
    }

    std::int64_t crossings() const
    {
        std::int64_t count = 0;
        for (int column = 0; column < std::ssize(m_graph.gaps); ++column) {
            std::vector<std::pair<double, double>> ends;
            for (const LayeredGraph::Link& link : m_graph.gaps[column])
                ends.emplace_back(level(link.from, column, link.fromY), level(link.to, column + 1, link.toY));
            std::ranges::sort(ends);
            std::vector<double> seen;
            for (const auto& [left, right] : ends) {
                const auto place = std::ranges::upper_bound(seen, right);
                count += seen.end() - place;
                seen.insert(place, right);
            }
        }
        return count;
    }

    const LayeredGraph& m_graph;
    Order m_order;
    /// The row of each vertex in each of its columns, at m_firstSlot[vertex] + column.
    std::vector<int> m_rows;
    std::vector<int> m_firstSlot;
    std::vector<double> m_key;
    int m_linkCount = 0;
};

} // namespace

std::vector<std::vector<int>> orderColumns(const LayeredGraph& graph)
{
    return CrossingReducer(graph).run();
}

} // namespace backstep::canvas
