#include "ui/canvas/layout/Columns.h"

#include "ui/canvas/layout/DifferenceSolver.h"

#include <algorithm>

namespace backstep::canvas {
namespace {

class Stacker {
public:
    explicit Stacker(const LayoutProblem& problem)
        : m_problem(problem),
          m_feeders(problem.boxes.size()),
          m_readers(problem.boxes.size()),
          m_stepsToEnd(problem.boxes.size())
    {
        for (const LayoutProblem::Edge& edge : problem.edges) {
            m_feeders[edge.to].push_back(edge.from);
            m_readers[edge.from].push_back(edge.to);
        }
        for (int box = static_cast<int>(problem.boxes.size()) - 1; box >= 0; --box) {
            for (const int feeder : m_feeders[box])
                m_stepsToEnd[feeder] = std::max(m_stepsToEnd[feeder], m_stepsToEnd[box] + 1);
        }
    }

    /// Puts each stack in the earliest column possible, which shows that stacking makes no cycle.
    Columns run()
    {
        for (int box = 0; box < std::ssize(m_problem.boxes); ++box) {
            int latest = m_problem.boxes[box].pin == Pin::Left ? -1 : 0;
            std::vector<int> latestFeeders;
            for (const int feeder : m_feeders[box]) {
                const int column = m_columns.stacks[m_columns.stackOf[feeder]].column;
                if (column > latest)
                    latestFeeders.clear();
                latest = std::max(latest, column);
                if (column == latest)
                    latestFeeders.push_back(feeder);
            }
            if (latestFeeders.size() == 1 && canHang(box, latestFeeders[0])) {
                m_columns.stackOf.push_back(m_columns.stackOf[latestFeeders[0]]);
                m_columns.stacks[m_columns.stackOf[box]].boxes.push_back(box);
            } else {
                m_columns.stackOf.push_back(static_cast<int>(m_columns.stacks.size()));
                m_columns.stacks.push_back({{box}, latest + 1});
            }
        }
        return m_columns;
    }

private:
    bool canHang(int box, int above) const
    {
        const std::vector<int>& stack = m_columns.stacks[m_columns.stackOf[above]].boxes;
        if (!m_problem.boxes[box].canStack || !m_problem.boxes[above].canStack || stack.back() != above ||
            std::ssize(stack) >= m_problem.stackLimit)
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
    std::vector<int> m_stepsToEnd;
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
