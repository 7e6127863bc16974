#include "ui/canvas/layout/DifferenceSolver.h"

#include <algorithm>
#include <limits>
#include <queue>
#include <tuple>

namespace backstep::canvas {
namespace {

constexpr int Unbounded = std::numeric_limits<int>::max() / 2;
/// The search stops after looking at this many arcs, which takes about a fifth of a second.
constexpr std::int64_t WorkLimit = 8'000'000;

} // namespace

DifferenceSolver::DifferenceSolver(int count)
    : m_outgoing(count), m_potential(count), m_excess(count), m_distance(count, Unbounded), m_arrivedBy(count)
{
}

void DifferenceSolver::require(int first, int second, int distance)
{
    addArcs(first, second, distance, 0, Unbounded);
}

void DifferenceSolver::prefer(int first, int second, int distance, int weight)
{
    addArcs(first, second, distance, weight, weight);
}

void DifferenceSolver::addArcs(int from, int to, int cost, int capacity, int reverseCapacity)
{
    m_outgoing[from].push_back(static_cast<int>(m_arcs.size()));
    m_arcs.push_back({to, cost, capacity});
    m_outgoing[to].push_back(static_cast<int>(m_arcs.size()));
    m_arcs.push_back({from, -cost, reverseCapacity});
}

int DifferenceSolver::reducedCost(int arc) const
{
    return m_arcs[arc].cost + m_potential[m_arcs[arc ^ 1].to] - m_potential[m_arcs[arc].to];
}

void DifferenceSolver::push(int arc, int amount)
{
    m_arcs[arc].capacity -= amount;
    m_arcs[arc ^ 1].capacity += amount;
    m_excess[m_arcs[arc ^ 1].to] -= amount;
    m_excess[m_arcs[arc].to] += amount;
}

/// The smallest values that meet the requirements.
void DifferenceSolver::packTightly()
{
    const auto isRequirement = [this](int arc) { return m_arcs[arc ^ 1].capacity == Unbounded; };
    std::vector<int> waitingFor(m_outgoing.size());
    for (int arc = 0; arc < std::ssize(m_arcs); ++arc)
        waitingFor[m_arcs[arc].to] += isRequirement(arc) ? 1 : 0;
    std::vector<int> ready;
    for (int variable = 0; variable < std::ssize(waitingFor); ++variable) {
        if (waitingFor[variable] == 0)
            ready.push_back(variable);
    }
    while (!ready.empty()) {
        const int variable = ready.back();
        ready.pop_back();
        for (const int arc : m_outgoing[variable]) {
            if (!isRequirement(arc))
                continue;
            const int next = m_arcs[arc].to;
            m_potential[next] = std::max(m_potential[next], m_potential[variable] + m_arcs[arc].cost);
            if (--waitingFor[next] == 0)
                ready.push_back(next);
        }
    }
}

/// Dijkstra's search for the nearest variable short of flow; moves the potentials so that the path costs nothing.
/// There always is one, since the excess can flow back the way it came.
int DifferenceSolver::findDeficit(int source)
{
    // The middle number makes the search breadth-first among equals, which keeps it local.
    using Entry = std::tuple<int, int, int>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
    std::vector<int> reached{source};
    m_distance[source] = 0;
    int found = source;
    int arrivals = 0;
    while (m_excess[found] >= 0) {
        m_work += std::ssize(m_outgoing[found]);
        for (const int arc : m_outgoing[found]) {
            const int next = m_arcs[arc].to;
            const int distance = m_distance[found] + reducedCost(arc);
            if (m_arcs[arc].capacity == 0 || distance >= m_distance[next])
                continue;
            if (m_distance[next] == Unbounded)
                reached.push_back(next);
            m_distance[next] = distance;
            m_arrivedBy[next] = arc;
            queue.emplace(distance, ++arrivals, next);
        }
        while (std::get<0>(queue.top()) > m_distance[std::get<2>(queue.top())])
            queue.pop();
        found = std::get<2>(queue.top());
        queue.pop();
    }
    const int length = m_distance[found];
    for (const int variable : reached) {
        m_potential[variable] += std::min(m_distance[variable] - length, 0);
        m_distance[variable] = Unbounded;
    }
    return found;
}

std::vector<int> DifferenceSolver::solve()
{
    packTightly();
    for (int arc = 0; arc < std::ssize(m_arcs); ++arc) {
        if (reducedCost(arc) < 0)
            push(arc, m_arcs[arc].capacity);
    }
    for (int source = 0; source < std::ssize(m_excess); ++source) {
        while (m_excess[source] > 0 && m_work < WorkLimit) {
            const int sink = findDeficit(source);
            int amount = std::min(m_excess[source], -m_excess[sink]);
            for (int at = sink; at != source; at = m_arcs[m_arrivedBy[at] ^ 1].to)
                amount = std::min(amount, m_arcs[m_arrivedBy[at]].capacity);
            for (int at = sink; at != source; at = m_arcs[m_arrivedBy[at] ^ 1].to)
                push(m_arrivedBy[at], amount);
        }
    }
    return m_potential;
}

} // namespace backstep::canvas
