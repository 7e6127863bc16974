#include "ui/canvas/layout/BlockLayout.h"

#include "ui/canvas/layout/Channels.h"
#include "ui/canvas/layout/Columns.h"
#include "ui/canvas/layout/DifferenceSolver.h"
#include "ui/canvas/layout/Ordering.h"

#include <algorithm>
#include <map>
#include <utility>

namespace backstep::canvas {
namespace {

constexpr int StackGap = 13;
constexpr int BoxGap = 23;
/// Leaves room for a label above a wire.
constexpr int TrackGap = 19;
constexpr int ColumnGap = 24;
constexpr int ChannelGap = 7;
constexpr int LaneGap = 8;
constexpr int LargestKink = 22;
constexpr std::size_t MostVerticesStraightened = 1000;
/// A wire that spans more columns than this takes a lane above the block, and is left out of the ordering.
constexpr int LongestTrack = 40;

class BlockArranger {
public:
    explicit BlockArranger(const LayoutProblem& problem)
        : m_problem(problem),
          m_columns(assignColumns(problem)),
          m_offsets(problem.boxes.size()),
          m_trackOf(problem.edges.size(), -1),
          m_laneOf(problem.edges.size(), -1)
    {
    }

    BlockLayout run()
    {
        addStacks();
        addWires();
        placeRows(orderColumns(m_graph));
        placeChannels();
        placeColumns();
        placeBoxes();
        for (int edge = 0; edge < std::ssize(m_problem.edges); ++edge)
            m_layout.routes.push_back(route(edge));
        return std::move(m_layout);
    }

private:
    using Edge = LayoutProblem::Edge;

    int columnOf(int box) const { return m_columns.stacks[m_columns.stackOf[box]].column; }

    /// A stack's vertex has the stack's index.
    void addStacks()
    {
        m_graph.gaps.resize(m_columns.count - 1);
        for (const Stack& stack : m_columns.stacks) {
            int y = 0;
            for (const int box : stack.boxes) {
                m_offsets[box] = y;
                y += m_problem.boxes[box].height + StackGap;
            }
            m_graph.vertices.push_back({stack.column, stack.column, y - StackGap});
        }
    }

    void addWires()
    {
        std::map<std::tuple<int, int, int>, std::vector<int>> edgesByPort;
        for (int index = 0; index < std::ssize(m_problem.edges); ++index) {
            const Edge& edge = m_problem.edges[index];
            if (columnOf(edge.from) != columnOf(edge.to))
                edgesByPort[{columnOf(edge.from), edge.from, edge.fromY}].push_back(index);
            else
                m_edgesFromAbove[edge.to].push_back(index);
        }
        for (const auto& [port, edges] : edgesByPort)
            addBundle(edges);
    }

    /// The wires from one port share one track, and leave it just before their targets.
    void addBundle(const std::vector<int>& edges)
    {
        const Edge& first = m_problem.edges[edges[0]];
        const int source = m_columns.stackOf[first.from];
        const int sourceY = m_offsets[first.from] + first.fromY;
        const int start = columnOf(first.from);
        const int track = static_cast<int>(m_graph.vertices.size());
        const auto freeLane = std::ranges::find_if(m_laneEnds, [&](int end) { return end < start; });
        const int lane = static_cast<int>(freeLane - m_laneEnds.begin());
        int trackEnd = start;
        for (const int index : edges) {
            const Edge& edge = m_problem.edges[index];
            const int end = columnOf(edge.to) - 1;
            const int target = m_columns.stackOf[edge.to];
            const int targetY = m_offsets[edge.to] + edge.toY;
            if (end == start) {
                m_graph.gaps[end].push_back({source, sourceY, target, targetY});
            } else if (end - start <= LongestTrack) {
                m_graph.gaps[end].push_back({track, 0, target, targetY});
                m_trackOf[index] = track;
                trackEnd = std::max(trackEnd, end);
            } else {
                m_laneEnds.resize(std::max<std::size_t>(m_laneEnds.size(), lane + 1));
                m_laneEnds[lane] = std::max(m_laneEnds[lane], end);
                m_laneOf[index] = lane;
            }
        }
        if (trackEnd == start)
            return;
        m_graph.vertices.push_back({start + 1, trackEnd, 0});
        m_graph.gaps[start].push_back({source, sourceY, track, 0});
        for (int column = start + 1; column < trackEnd; ++column)
            m_graph.gaps[column].push_back({track, 0, track, 0});
    }

    void placeRows(const std::vector<std::vector<int>>& order)
    {
        solveRows(order);
        // The first solution leaves small steps in wires. A second round weighs those more, and so straightens them.
        if (m_graph.vertices.size() <= MostVerticesStraightened)
            solveRows(order);
    }

    int weightOf(const LayeredGraph::Link& link) const
    {
        // If a long wire must bend, it looks better bent near its target than near its source.
        const int weight = m_graph.vertices[link.to].height == 0 ? 4 : 3;
        const bool isNearlyStraight =
            !m_tops.empty() && std::abs(m_tops[link.from] + link.fromY - m_tops[link.to] - link.toY) <= LargestKink;
        return isNearlyStraight ? 6 * weight : weight;
    }

    void solveRows(const std::vector<std::vector<int>>& order)
    {
        const auto& vertices = m_graph.vertices;
        const int top = static_cast<int>(vertices.size());
        const int bottom = top + 1;
        DifferenceSolver solver(bottom + 1);
        // Making the block less tall weighs as much as straightening two or three wires.
        solver.prefer(top, bottom, 0, 8);
        std::vector<int> lastBelow(top + 1, -1);
        for (const std::vector<int>& column : order) {
            int above = top;
            for (const int vertex : column) {
                if (std::exchange(lastBelow[above], vertex) != vertex)
                    solver.require(above, vertex, distanceBetween(above, vertex));
                above = vertex;
            }
            solver.require(above, bottom, above == top ? 0 : vertices[above].height);
        }
        for (const auto& gap : m_graph.gaps) {
            for (const LayeredGraph::Link& link : gap) {
                if (link.from == link.to)
                    continue;
                if (isTallStack(link.from) && isTallStack(link.to) && link.fromY > link.toY)
                    solver.prefer(link.from, link.to, 0, 2); // A straight wire would start a staircase.
                else
                    solver.prefer(link.from, link.to, link.fromY - link.toY, weightOf(link));
            }
        }
        m_tops = solver.solve();
        const int shift = static_cast<int>(m_laneEnds.size()) * LaneGap - m_tops[top];
        for (int& y : m_tops)
            y += shift;
        m_layout.height = m_tops[bottom];
    }

    bool isTallStack(int vertex) const
    {
        return vertex < std::ssize(m_columns.stacks) && m_columns.stacks[vertex].boxes.size() > 2;
    }

    /// The least distance between the tops of two vertices. An `above` past the last vertex stands for the block's
    /// upper edge.
    int distanceBetween(int above, int below) const
    {
        const bool isTrack = m_graph.vertices[below].height == 0;
        if (above == std::ssize(m_graph.vertices))
            return isTrack ? TrackGap / 2 : 0;
        const int height = m_graph.vertices[above].height;
        return height + (isTrack || height == 0 ? TrackGap : BoxGap);
    }

    int widthOf(const Stack& stack) const
    {
        int width = 0;
        for (const int box : stack.boxes)
            width = std::max(width, m_problem.boxes[box].width);
        return width;
    }

    /// The heights at which an edge leaves its box, runs along, and arrives.
    struct Levels {
        int from = 0;
        int along = 0;
        int to = 0;
    };

    Levels levelsOf(int index) const
    {
        const Edge& edge = m_problem.edges[index];
        const int from = m_tops[m_columns.stackOf[edge.from]] + m_offsets[edge.from] + edge.fromY;
        const int to = m_tops[m_columns.stackOf[edge.to]] + m_offsets[edge.to] + edge.toY;
        if (m_laneOf[index] >= 0)
            return {from, m_laneOf[index] * LaneGap, to};
        return {from, m_trackOf[index] >= 0 ? m_tops[m_trackOf[index]] : from, to};
    }

    void placeChannels()
    {
        std::vector<std::map<int, Bend>> gaps(m_columns.count);
        const auto addBend = [&](int gap, int from, int to) {
            if (from != to)
                gaps[gap].try_emplace(from, Bend{from}).first->second.to.push_back(to);
        };
        for (int index = 0; index < std::ssize(m_problem.edges); ++index) {
            const int start = columnOf(m_problem.edges[index].from);
            const int end = columnOf(m_problem.edges[index].to);
            if (const Levels levels = levelsOf(index); start != end) {
                addBend(start, levels.from, levels.along);
                addBend(end - 1, levels.along, levels.to);
            }
        }
        for (const std::map<int, Bend>& gap : gaps) {
            std::vector<Bend> bends;
            for (const auto& [from, bend] : gap)
                bends.push_back(bend);
            const std::vector<int> channels = assignChannels(bends);
            std::map<int, int>& byHeight = m_channels.emplace_back();
            for (std::size_t bend = 0; bend < bends.size(); ++bend)
                byHeight[bends[bend].from] = channels[bend];
        }
    }

    int gapAfter(int column) const
    {
        int last = 0;
        for (const auto& [height, channel] : m_channels[column])
            last = std::max(last, channel);
        return ColumnGap + last * ChannelGap;
    }

    void placeColumns()
    {
        std::vector<int> widths(m_columns.count);
        for (const Stack& stack : m_columns.stacks)
            widths[stack.column] = std::max(widths[stack.column], widthOf(stack));
        for (int column = 0; column < m_columns.count; ++column) {
            m_lefts.push_back(column == 0 ? 0 : m_rights.back() + gapAfter(column - 1));
            m_rights.push_back(m_lefts.back() + widths[column]);
        }
        m_layout.width = m_rights.back();
    }

    void placeBoxes()
    {
        m_layout.boxes.resize(m_problem.boxes.size());
        for (int index = 0; index < std::ssize(m_columns.stacks); ++index) {
            const Stack& stack = m_columns.stacks[index];
            const int width = widthOf(stack);
            const int slack = m_rights[stack.column] - m_lefts[stack.column] - width;
            int x = m_lefts[stack.column];
            if (stack.column > 0)
                x += stack.column == m_columns.count - 1 ? slack : slack / 2;
            for (const int box : stack.boxes)
                m_layout.boxes[box] = {{x, m_tops[index] + m_offsets[box]}, width};
        }
    }

    std::vector<QPoint> route(int index) const
    {
        const Edge& edge = m_problem.edges[index];
        const BlockLayout::Box& from = m_layout.boxes[edge.from];
        const BlockLayout::Box& to = m_layout.boxes[edge.to];
        const int start = columnOf(edge.from);
        const int end = columnOf(edge.to);
        if (start == end) {
            const std::vector<int>& together = m_edgesFromAbove.at(edge.to);
            const auto place = static_cast<int>(std::ranges::find(together, index) - together.begin());
            const int x = from.corner.x() + from.width * (place + 1) / (static_cast<int>(together.size()) + 1);
            return {{x, to.corner.y() - StackGap}, {x, to.corner.y()}};
        }
        const Levels levels = levelsOf(index);
        std::vector<QPoint> points{{from.corner.x() + from.width, levels.from}};
        const auto bendTo = [&](int gap, int y) {
            const int height = points.back().y();
            if (y == height)
                return;
            const int x = m_rights[gap] + ColumnGap / 2 + m_channels[gap].at(height) * ChannelGap;
            points.insert(points.end(), {{x, height}, {x, y}});
        };
        bendTo(start, levels.along);
        bendTo(end - 1, levels.to);
        points.push_back({to.corner.x(), levels.to});
        return points;
    }

    const LayoutProblem& m_problem;
    Columns m_columns;
    LayeredGraph m_graph;
    /// For each box, its distance from the top of its stack.
    std::vector<int> m_offsets;
    /// For each stacked box, the edges from the box above it.
    std::map<int, std::vector<int>> m_edgesFromAbove;
    // By edge, or -1.
    std::vector<int> m_trackOf;
    std::vector<int> m_laneOf;
    /// By lane: the last column in use.
    std::vector<int> m_laneEnds;
    /// By vertex.
    std::vector<int> m_tops;
    // By column.
    std::vector<int> m_lefts;
    std::vector<int> m_rights;
    /// For the gap after each column, the channel of the wires that enter it at each height.
    std::vector<std::map<int, int>> m_channels;
    BlockLayout m_layout;
};

} // namespace

BlockLayout layOutBlock(const LayoutProblem& problem)
{
    return BlockArranger(problem).run();
}

} // namespace backstep::canvas
