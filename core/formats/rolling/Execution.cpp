#include "core/formats/rolling/Execution.h"

#include "core/formats/rolling/LoopWriter.h"
#include "core/ops/Operator.h"
#include "core/ops/Updates.h"

#include <ranges>

namespace backstep::rolling {
namespace {

/// An `update` belongs to the root block. What a random operator draws follows from its name and its trips. And a name
/// within a file's own loop could not say both which of those loops it means and which trip.
bool mustStay(const Statement& statement, const Rewrite& rewrite)
{
    return std::ranges::any_of(statement.parts.front(), [&](const Node* node) {
        const Operator* definition = findOperator(node->op());
        const bool isOwnLoop = node->op() == op::While && !rewrite.newLoops.contains(node->id());
        return node->op() == op::Update || (definition && definition->isRandom && !rewrite.source.replaysDraws) ||
               (isOwnLoop && rewrite.source.keepsEveryValue);
    });
}

/// Whether counting from 0 to the last trip costs about as much as the trips that did something.
bool areNumberedClosely(const std::vector<UnrolledTrip>& trips)
{
    constexpr std::int64_t mostIdleTrips = 1000;
    const bool rise = std::ranges::adjacent_find(trips, std::greater_equal(), &UnrolledTrip::number) == trips.end();
    return rise && trips.front().number >= 0 && trips.back().number < mostIdleTrips + 16 * std::ssize(trips);
}

/// `for row in x` takes all the rows before the first trip. This finds the trip that each belongs to.
class RowFinder {
public:
    RowFinder(const std::vector<UnrolledTrip>& trips, const Rewrite& rewrite) : m_rewrite(rewrite), m_rows(trips.size())
    {
        for (int trip = 0; trip < countOf(trips); ++trip) {
            for (Node* node : trips[trip].nodes) {
                for (const Node* part : partsOf(*node))
                    m_tripOf[part] = trip;
            }
        }
        for (int trip = 0; trip < countOf(trips); ++trip) {
            for (Node* node : trips[trip].nodes) {
                for (const Node* part : partsOf(*node))
                    findAmongOperands(*part, trip, 0);
            }
        }
    }

    /// By trip, in an order in which they can run.
    const std::vector<std::vector<Node*>>& rows() const { return m_rows; }

private:
    static bool takesPart(const Node& node)
    {
        return node.op() == "gather" || node.op() == "slice" || node.op() == "squeeze" || node.op() == op::ListAt;
    }

    bool isReadOnlyOn(const Value& value, int trip) const
    {
        return std::ranges::all_of(value.uses() | std::views::reverse, [&](const Use& use) {
            const auto found = m_tripOf.find(use.user);
            return found != m_tripOf.end() ? found->second == trip : !m_rewrite.isLive(use);
        });
    }

    void findAmongOperands(const Node& reader, int trip, int depth)
    {
        constexpr int longestChain = 3;
        for (const Value* operand : reader.inputs()) {
            Node* node = operand->node();
            if (!node || node->block() || !takesPart(*node) || node->outputs().size() != 1 || m_tripOf.contains(node) ||
                !isReadOnlyOn(*operand, trip))
                continue;
            m_tripOf[node] = trip;
            if (depth < longestChain)
                findAmongOperands(*node, trip, depth + 1);
            m_rows[trip].push_back(node);
        }
    }

    const Rewrite& m_rewrite;
    std::unordered_map<const Node*, int> m_tripOf;
    std::vector<std::vector<Node*>> m_rows;
};

void moveRowsIntoTrips(std::vector<UnrolledTrip>& trips, const Rewrite& rewrite)
{
    const RowFinder finder(trips, rewrite);
    const auto isFilled = [](const std::vector<Node*>& rows) { return !rows.empty(); };
    if (std::ranges::count_if(finder.rows(), isFilled) < 2)
        return;
    for (int trip = 0; trip < countOf(trips); ++trip)
        trips[trip].nodes.insert(trips[trip].nodes.begin(), finder.rows()[trip].begin(), finder.rows()[trip].end());
}

/// Takes out what only the first trip does to set things up, such as `if state is None: state = zeros(...)` and the
/// casts that autocast caches. It runs before the loop instead, which spares the body a branch.
std::unordered_set<NodeId> takeSetUp(std::vector<Statement>& body, std::int64_t firstTrip)
{
    constexpr std::string_view preparations[] = {"cast",    "cast_like", "concat",    "constant_of_shape",
                                                 "detach",  "expand",    "gather",    "identity",
                                                 "list_at", "reshape",   "shape",     "slice",
                                                 "squeeze", "swap_axes", "transpose", "unsqueeze"};
    std::unordered_set<NodeId> setUp;
    std::unordered_set<const Node*> staying;
    std::vector<Statement> rest;
    for (Statement& statement : body) {
        const Node& node = statement.node();
        const auto isFromBody = [&](const Value* input) { return staying.contains(input->node()); };
        if (statement.trips == Dims{firstTrip} && std::ranges::count(preparations, node.op()) > 0 &&
            std::ranges::none_of(node.inputs(), isFromBody)) {
            setUp.insert(node.id());
        } else {
            staying.insert(&node);
            rest.push_back(std::move(statement));
        }
    }
    body = std::move(rest);
    return setUp;
}

std::vector<UnrolledTrip> liveTrips(const std::vector<TripSequence>& sequences, const Rewrite& rewrite)
{
    std::vector<UnrolledTrip> trips;
    for (const TripSequence& sequence : sequences) {
        UnrolledTrip trip{sequence.number};
        for (const NodeId id : sequence.nodes) {
            if (Node* node = rewrite.waiting(id); node && !isConstant(*node))
                trip.nodes.push_back(node);
        }
        if (!trip.nodes.empty())
            trips.push_back(std::move(trip));
    }
    return trips;
}

} // namespace

bool rollExecution(const SourceLoops::Loop& loop, const std::vector<TripSequence>& trips, Rewrite& rewrite,
                   Sequence& sequence)
{
    std::vector<UnrolledTrip> unrolled = liveTrips(trips, rewrite);
    if (unrolled.empty() || !areNumberedClosely(unrolled))
        return false;
    moveRowsIntoTrips(unrolled, rewrite);
    std::vector<Statement> body = alignTrips(unrolled, rewrite.source);
    const auto hasWhatMustStay = [&](const Statement& statement) { return mustStay(statement, rewrite); };
    const auto setUp = unrolled.size() > 1 ? takeSetUp(body, unrolled.front().number) : std::unordered_set<NodeId>();
    if (body.empty() || std::ranges::any_of(body, hasWhatMustStay))
        return false;
    const std::optional<Dataflow> flow = planDataflow(body, rewrite);
    if (!flow)
        return false;

    // The dead nodes read values from within the `while`, so they follow it.
    Sequence unrolledNodes;
    for (const TripSequence& trip : trips) {
        for (const NodeId id : trip.nodes) {
            const Node* node = rewrite.graph.node(id);
            if (node && !node->block())
                (isConstant(*node) || setUp.contains(id) ? sequence : unrolledNodes).push_back(id);
        }
    }
    Sequence after;
    writeLoop(loop, unrolled.back().number + 1, body, *flow, rewrite, sequence, after);
    sequence.insert(sequence.end(), unrolledNodes.begin(), unrolledNodes.end());
    sequence.insert(sequence.end(), after.begin(), after.end());
    return true;
}

} // namespace backstep::rolling
