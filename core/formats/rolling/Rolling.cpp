#include "core/formats/rolling/Rolling.h"

#include "core/formats/rolling/Execution.h"
#include "core/formats/rolling/Joins.h"
#include "core/formats/rolling/Signature.h"
#include "core/formats/rolling/TripNumbers.h"

#include <ranges>

namespace backstep::rolling {
namespace {

/// Loops deeper than this, as in a recursion, stay unrolled.
constexpr int deepestLoop = 16;

/// A node, and the trips around it from the outermost.
struct Member {
    Node* node = nullptr;
    const std::vector<int>* path = nullptr;

    int tripAt(int depth) const { return depth < countOf(*path) ? (*path)[depth] : -1; }
};

/// Rolls the innermost loops first. To the loop around it, a `while` is then a node like any other.
class Roller {
public:
    explicit Roller(Rewrite& rewrite) : m_rewrite(rewrite), m_source(rewrite.source), m_paths(m_source.trips.size())
    {
        std::unordered_map<std::int64_t, int> tripCounts;
        for (int index = 0; index < countOf(m_source.trips); ++index) {
            const SourceLoops::Trip& trip = m_source.trips[index];
            if (trip.outer >= 0)
                m_paths[index] = m_paths[trip.outer];
            if (countOf(m_paths[index]) < deepestLoop)
                m_paths[index].push_back(index);
            if (++tripCounts[trip.run] == m_source.loops[trip.loop].fewestTrips)
                m_longLoops.insert(trip.loop);
        }
    }

    void rollIn(Block& block)
    {
        for (const Node* node : block.nodes()) {
            for (Block* inner : node->blocks())
                rollIn(*inner);
        }
        const std::vector<Member> members = membersOf(block);
        const auto isElsewhere = [&](const Member& member) { return member.path != members.front().path; };
        if (std::ranges::none_of(members, isElsewhere))
            return;
        // The trips that hold the whole block are those of its owner.
        m_firstDepth = 0;
        while (std::ranges::all_of(members, [&](const Member& member) {
            return member.tripAt(m_firstDepth) >= 0 && member.tripAt(m_firstDepth) == members[0].tripAt(m_firstDepth);
        }))
            ++m_firstDepth;
        countPieces(members);

        for (const Member& member : members | std::views::reverse)
            member.node->detach();
        Sequence sequence;
        rollAmong(members, m_firstDepth, sequence);
        m_rewrite.finish(sequence, block);
    }

private:
    /// A constant goes with the node after it.
    std::vector<Member> membersOf(const Block& block) const
    {
        std::vector<Member> members(block.nodes().size());
        const std::vector<int>* path = nullptr;
        for (int index = countOf(members) - 1; index >= 0; --index) {
            Node* node = block.nodes()[index];
            if (const int trip = m_source.siteOf(*node).trip; !path || !isConstant(*node))
                path = trip < 0 ? &m_noTrips : &m_paths[trip];
            members[index] = {node, path};
        }
        return members;
    }

    bool areOfOneRun(int trip, int other) const
    {
        return trip >= 0 && other >= 0 && m_source.trips[trip].run == m_source.trips[other].run &&
               m_source.trips[trip].outer == m_source.trips[other].outer;
    }

    /// The loop of a generator takes turns with its caller's code, so it comes in several pieces.
    void countPieces(const std::vector<Member>& members)
    {
        m_pieceCounts = {};
        for (int index = 0; index < countOf(members); ++index) {
            for (int depth = 0; depth < countOf(*members[index].path); ++depth) {
                const int trip = members[index].tripAt(depth);
                if (index == 0 || !areOfOneRun(members[index - 1].tripAt(depth), trip))
                    ++m_pieceCounts[m_source.trips[trip].run];
            }
        }
    }

    /// Even the short runs of an inner loop are rolled, so that they align with its long ones.
    bool isWorthRolling(const SourceLoops::Trip& first, int tripCount, int depth) const
    {
        const SourceLoops::Loop& loop = m_source.loops[first.loop];
        return loop.mayRoll && m_pieceCounts.at(first.run) == 1 &&
               (tripCount >= loop.fewestTrips || (depth > m_firstDepth && m_longLoops.contains(first.loop)));
    }

    void rollAmong(ArrayRef<Member> members, int depth, Sequence& sequence)
    {
        for (int next = 0; next < countOf(members);) {
            const int firstTrip = members[next].tripAt(depth);
            if (firstTrip < 0) {
                appendCompacted(*members[next++].node, sequence, m_rewrite);
                continue;
            }
            std::vector<TripSequence> trips;
            while (next < countOf(members) && areOfOneRun(members[next].tripAt(depth), firstTrip)) {
                const int first = next;
                const int trip = members[first].tripAt(depth);
                while (next < countOf(members) && members[next].tripAt(depth) == trip)
                    ++next;
                trips.push_back({m_source.trips[trip].number});
                rollAmong(members.slice(first, next - first), depth + 1, trips.back().nodes);
            }
            const SourceLoops::Trip& first = m_source.trips[firstTrip];
            if (isWorthRolling(first, countOf(trips), depth) &&
                rollExecution(m_source.loops[first.loop], trips, m_rewrite, sequence))
                continue;
            for (const TripSequence& trip : trips)
                sequence.insert(sequence.end(), trip.nodes.begin(), trip.nodes.end());
        }
    }

    Rewrite& m_rewrite;
    const SourceLoops& m_source;
    std::vector<std::vector<int>> m_paths;
    std::vector<int> m_noTrips;
    std::unordered_set<int> m_longLoops;
    // These are of the block that is being rolled.
    int m_firstDepth = 0;
    std::unordered_map<std::int64_t, int> m_pieceCounts;
};

int newLoopsAround(const Node& node, const Rewrite& rewrite)
{
    int count = 0;
    for (const Node* owner = node.block()->owner(); owner; owner = owner->block()->owner())
        count += rewrite.newLoops.contains(owner->id()) ? 1 : 0;
    return count;
}

Instance findValue(ValueId id, const Rewrite& rewrite)
{
    const Value* own = rewrite.graph.value(id);
    if (own && (!own->node() || !own->node()->block() || newLoopsAround(*own->node(), rewrite) == 0))
        return {id};
    Instance instance = rewrite.valueLog.find(id);
    const Value* value = rewrite.graph.value(instance.id);
    if (!value)
        return {};
    // A constant that all trips share may lie outside the inner loops.
    instance.trips.resize(newLoopsAround(*value->node(), rewrite));
    return instance;
}

} // namespace

Moves rollLoops(Graph& graph, const SourceLoops& source)
{
    Moves moves{std::vector<Instance>(graph.nodeIdLimit()), std::vector<Instance>(graph.valueIdLimit())};
    std::vector<std::pair<NodeId, ValueId>> constants;
    forEachNode(*graph.root(), [&](const Node& node) {
        if (isConstant(node))
            constants.emplace_back(node.id(), node.output()->id());
    });

    Rewrite rewrite{graph, source};
    Roller(rewrite).rollIn(*graph.root());
    simplifyCounterArithmetic(rewrite);

    for (ValueId id = 0; id < countOf(moves.values); ++id)
        moves.values[id] = findValue(id, rewrite);
    for (NodeId id = 0; id < countOf(moves.nodes); ++id) {
        if (Instance instance = rewrite.nodeLog.find(id); graph.node(instance.id))
            moves.nodes[id] = std::move(instance);
    }
    for (const auto& [node, value] : constants) {
        const Instance& instance = moves.values[value];
        moves.nodes[node] =
            instance.id < 0 ? Instance() : Instance{graph.value(instance.id)->node()->id(), instance.trips};
    }
    return moves;
}

} // namespace backstep::rolling
