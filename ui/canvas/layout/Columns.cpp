#include "ui/canvas/layout/Columns.h"

#include "ui/canvas/layout/DifferenceSolver.h"

#include <algorithm>
#include <functional>
#include <set>

namespace backstep::canvas {
namespace {

class Stacker {
public:
    explicit Stacker(const LayoutProblem& problem)
        : m_problem(problem),
          m_feeders(problem.boxes.size()),
          m_readers(problem.boxes.size()),
          m_stepsFromStart(problem.boxes.size()),
          m_stepsToEnd(problem.boxes.size()),
          m_isRead(problem.boxes.size())
    {
        std::set<std::pair<int, int>> linked;
        for (const LayoutProblem::Edge& edge : problem.edges) {
            if (!linked.emplace(edge.from, edge.to).second)
                continue;
            m_feeders[edge.to].push_back(edge.from);
            m_readers[edge.from].push_back(edge.to);
        }
        for (int box = 0; box < std::ssize(problem.boxes); ++box) {
            m_stepsFromStart[box] += problem.boxes[box].weight;
            for (const int reader : m_readers[box])
                m_stepsFromStart[reader] = std::max(m_stepsFromStart[reader], m_stepsFromStart[box]);
        }
        for (int box = static_cast<int>(problem.boxes.size()) - 1; box >= 0; --box) {
            for (const int feeder : m_feeders[box])
                m_stepsToEnd[feeder] = std::max(m_stepsToEnd[feeder], m_stepsToEnd[box] + problem.boxes[box].weight);
        }
    }

    /// Puts each stack in the earliest column possible. That such a column exists shows that stacking makes no cycle.
    Columns run()
    {
        for (int box = 0; box < std::ssize(m_problem.boxes); ++box) {
            if (const int above = boxAbove(box); above >= 0) {
                const int host = m_columns.stackOf[above];
                m_columns.stacks[host].column = std::max(m_columns.stacks[host].column, earliestColumn(box, above));
                m_columns.stacks[host].boxes.push_back(box);
                m_columns.stackOf.push_back(host);
            } else {
                m_columns.stackOf.push_back(static_cast<int>(m_columns.stacks.size()));
                m_columns.stacks.push_back({{box}, earliestColumn(box, -1)});
            }
            for (const int feeder : m_feeders[box]) {
                if (m_columns.stackOf[feeder] != m_columns.stackOf[box])
                    m_isRead[m_columns.stackOf[feeder]] = true;
            }
        }
        return m_columns;
    }

private:
    /// The first column that is right of all the box's feeders, other than `ignoredFeeder`.
    int earliestColumn(int box, int ignoredFeeder) const
    {
        int column = m_problem.boxes[box].pin == Pin::Left ? 0 : 1;
        for (const int feeder : m_feeders[box]) {
            if (feeder != ignoredFeeder)
                column = std::max(column, m_columns.stacks[m_columns.stackOf[feeder]].column + 1);
        }
        return column;
    }

    /// The feeder with the greatest measure, or -1 if there is a tie or no feeder.
    int foremostFeeder(int box, const std::function<int(int)>& measure) const
    {
        const auto foremost = std::ranges::max_element(m_feeders[box], {}, measure);
        if (foremost == m_feeders[box].end() || std::ranges::count(m_feeders[box], measure(*foremost), measure) > 1)
            return -1;
        return *foremost;
    }

    /// The feeder to hang a box under, or -1.
    int boxAbove(int box) const
    {
        // A stack can move right to make room for the box's other feeders, until something depends on it.
        const int main = foremostFeeder(box, [this](int feeder) { return m_stepsFromStart[feeder]; });
        if (m_problem.stacking.followsMainChain && main >= 0 && !m_isRead[m_columns.stackOf[main]] &&
            canHang(box, main))
            return main;
        const int latest =
            foremostFeeder(box, [this](int feeder) { return m_columns.stacks[m_columns.stackOf[feeder]].column; });
        return latest >= 0 && canHang(box, latest) ? latest : -1;
    }

    bool canHang(int box, int above) const
    {
        const std::vector<int>& stack = m_columns.stacks[m_columns.stackOf[above]].boxes;
        // A stack may exceed its limit by one, so that the last box of a chain does not get a column to itself.
        const bool endsChain = m_readers[box].size() != 1 || !m_problem.boxes[m_readers[box][0]].canStack;
        const int limit = m_problem.stacking.limit + (endsChain && m_problem.stacking.limit > 2 ? 1 : 0);
        if (!m_problem.boxes[box].canStack || !m_problem.boxes[above].canStack || stack.back() != above ||
            std::ssize(stack) >= limit)
            return false;
        // A wire from higher up in the stack would have to run backwards.
        const auto stackOf = [this](int feeder) { return m_columns.stackOf[feeder]; };
        if (std::ranges::count(m_feeders[box], stackOf(above), stackOf) > 1)
            return false;
        // Branches of about equal length, such as query, key and value, read better side by side.
        return std::ranges::all_of(m_readers[above], [&](int reader) {
            return reader == box || m_problem.boxes[reader].pin == Pin::Right ||
                   m_stepsToEnd[reader] + 1 < m_stepsToEnd[box] ||
                   std::ranges::find(m_feeders[reader], box) != m_feeders[reader].end();
        });
    }

    const LayoutProblem& m_problem;
    std::vector<std::vector<int>> m_feeders;
    std::vector<std::vector<int>> m_readers;
    std::vector<int> m_stepsFromStart;
    std::vector<int> m_stepsToEnd;
    /// By stack: whether a box outside it reads from it.
    std::vector<bool> m_isRead;
    Columns m_columns;
};

} // namespace

Columns assignColumns(const LayoutProblem& problem)
{
    Columns columns = Stacker(problem).run();
    const int leftEdge = static_cast<int>(columns.stacks.size());
    const int rightEdge = leftEdge + 1;
    const auto variableOf = [&](int box) {
        const Pin pin = problem.boxes[box].pin;
        if (pin == Pin::None)
            return columns.stackOf[box];
        return pin == Pin::Left ? leftEdge : rightEdge;
    };

    DifferenceSolver solver(rightEdge + 1);
    solver.require(leftEdge, rightEdge, 1);
    solver.prefer(leftEdge, rightEdge, 0, static_cast<int>(problem.edges.size()) + 1);
    for (int stack = 0; stack < leftEdge; ++stack) {
        if (variableOf(columns.stacks[stack].boxes[0]) == stack) {
            solver.require(leftEdge, stack, 1);
            solver.require(stack, rightEdge, 1);
        }
    }
    for (const LayoutProblem::Edge& edge : problem.edges) {
        if (variableOf(edge.from) != variableOf(edge.to)) {
            solver.require(variableOf(edge.from), variableOf(edge.to), 1);
            solver.prefer(variableOf(edge.from), variableOf(edge.to), 1, 1);
        }
    }

    const std::vector<int> solution = solver.solve();
    for (Stack& stack : columns.stacks)
        stack.column = solution[variableOf(stack.boxes[0])] - solution[leftEdge];
    columns.count = solution[rightEdge] - solution[leftEdge] + 1;
    return columns;
}

} // namespace backstep::canvas
