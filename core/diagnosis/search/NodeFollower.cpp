#include "core/diagnosis/search/NodeFollower.h"

#include "core/ops/MixedPrecision.h"
#include "core/primitives/Backpropagation.h"
#include "core/primitives/Reads.h"

namespace backstep {
namespace {

constexpr int notKept = -1;

/// What the results of a plan mean. Each number is a position among those.
struct CrossingOutline {
    struct Arrival {
        int source = 0;
        int mask = 0;
        /// Whether this node has marked anything. Not kept where that is known, or too costly to find out.
        int flag = notKept;
        bool infinityMatters = false;
    };

    struct Event {
        Backtrace::Event::Kind kind = Backtrace::Event::Kind::Birth;
        int instruction = 0;
        int mask = 0;
        int flag = 0;
    };

    std::vector<Arrival> arrivals;
    /// The sources that it does not mark, with the masks that they came with.
    std::vector<std::pair<int, int>> untouched;
    std::vector<Event> events;
    int doubt = notKept;
    /// How many instructions the node has without its gradient.
    int forwardLength = 0;
};

/// Whether `mask` has all the elements of `whole`, only laid out otherwise.
bool isRearranged(prim::Expr mask, prim::Expr whole)
{
    while (instructionOf(mask).primitive == Primitive::Reshape || instructionOf(mask).primitive == Primitive::Permute)
        mask = {mask.trace(), instructionOf(mask).operands.front()};
    return mask.id() == whole.id();
}

void keepEvents(NodeReplay& replay, const Backtrace& backtrace, CrossingOutline& outline)
{
    std::map<Dims, prim::Expr> doubtsBySizes;
    for (const auto& [kind, instruction, mask] : backtrace.events) {
        if (kind == Backtrace::Event::Kind::Doubt)
            doubtsBySizes[mask.sizes()] = either(doubtsBySizes[mask.sizes()], mask);
        else
            outline.events.push_back(
                {kind, instruction - replay.traced().first, replay.keep(mask), replay.keep(any(mask))});
    }
    prim::Expr doubt;
    for (const auto& [sizes, mask] : doubtsBySizes)
        doubt = either(doubt, any(mask));
    if (doubt.defined())
        outline.doubt = replay.keep(doubt);
}

/// The arguments are the sources, the masks that they have so far, and the mask to follow.
CrossingOutline buildCrossing(NodeReplay& replay, const Visit& visit, Following following, Backtrace::Marks marks)
{
    // Looking at all of a larger mask that is written in part would make a loop over its rows quadratic.
    constexpr std::int64_t alwaysAffordable = 4096;
    const int sourceCount = countOf(visit.sources);
    CrossingOutline outline{.forwardLength = replay.traced().end - replay.traced().first};
    marks.mask = replay.argument(2 * sourceCount);
    const Backtrace backtrace(replay.traced(), visit.before.localPass(), visit.traceIn(replay), marks, following);
    for (int source = 0; source < sourceCount; ++source) {
        const prim::Expr given = visit.sourceIn(replay, source);
        const auto arrival = given.defined() ? backtrace.arrivals.find(given.id()) : backtrace.arrivals.end();
        const prim::Expr soFar = replay.argument(sourceCount + source);
        if (arrival == backtrace.arrivals.end()) {
            if (soFar.defined())
                outline.untouched.emplace_back(source, replay.keep(soFar));
            continue;
        }
        prim::Expr mask = arrival->second.mask;
        const bool isCostly = isWrittenInPart(mask) && mask.count() > alwaysAffordable;
        const bool wasLetGo = visit.sources[source].defined() && !visit.sources[source].hasData();
        if (!arrival->second.isExact && !isCostly && !wasLetGo)
            mask = mask & isNonFinite(given);
        const int flag = isCostly || isRearranged(mask, marks.mask) ? notKept : replay.keep(any(mask));
        outline.arrivals.push_back({source, replay.keep(either(soFar, mask)), flag, arrival->second.infinityMatters});
    }
    keepEvents(replay, backtrace, outline);
    return outline;
}

} // namespace

Visit::Visit(Passages& passages, const Passage& passage, const Position& gap, int port)
    : node(&passage.block().nodes[gap.levels.back().index]),
      before(gap),
      target(port),
      sources(replayTensors(passages.debuggee().machine(), *node, gap,
                            [&](Slot slot) { return passages.valueSeenAt(passage, slot, gap); }))
{
    if (!isOfGradient())
        return;
    for (const Slot result : node->outputs)
        sources.push_back(passages.valueSeenAt(passage, result, gap));
    for (const Slot result : node->outputs) {
        const auto* gradient = std::get_if<Tensor>(&passage.gradient(result));
        sources.push_back(gradient ? *gradient : Tensor());
    }
}

Position Visit::moment() const
{
    Position after = before;
    after.levels.back().index += isOfGradient() ? 0 : 1;
    return after;
}

Slot Visit::slotOfSource(int source) const
{
    const int operandCount = countOf(node->inputs);
    if (source <= operandCount)
        return source < operandCount ? node->inputs[source] : noSlot;
    return node->outputs[(source - operandCount - 1) % countOf(node->outputs)];
}

Tensor Visit::recompute(Passages& passages, int source) const
{
    return source < firstGradientSource() ? passages.recomputeValue(slotOfSource(source), before)
                                          : passages.recomputeGradient(slotOfSource(source), before);
}

prim::Expr Visit::traceIn(NodeReplay& replay) const
{
    const NodeTrace& traced = replay.traced();
    if (!isOfGradient())
        return traced.outputs[target];
    const int resultCount = countOf(node->outputs);
    std::vector<prim::Expr> incoming(resultCount);
    for (int result = 0; result < resultCount; ++result)
        incoming[result] = replay.argument(firstGradientSource() + result);
    prim::Backpropagation backpropagation(replay.trace(), traced.first, traced.first);
    backpropagation.want(traced.inputs[target], {});
    backpropagation.run(traced.outputs, incoming);
    const prim::Expr share = backpropagation.gradientOf(traced.inputs[target], isFused(*node->node->inputs()[target]));
    for (int result = 0; result < resultCount; ++result) {
        if (traced.savesOutput(result))
            replay.trace().substitute(traced.outputs[result],
                                      replay.argument(firstGradientSource() - resultCount + result));
    }
    return share;
}

prim::Expr Visit::sourceIn(const NodeReplay& replay, int source) const
{
    const int result = source - countOf(node->inputs) - 1;
    if (result < 0 || source >= firstGradientSource())
        return replay.argument(source);
    // A result that is an operand, unchanged, counts as that.
    const prim::Expr computed = replay.traced().outputs[result];
    return computed.id() >= replay.traced().first ? computed : prim::Expr();
}

NodeFollower::NodeFollower(Passages& passages, Masks& masks, Following following)
    : m_passages(passages), m_masks(masks), m_following(following), m_plans(passages.debuggee().engine())
{
}

ReplayPlans::Outcome NodeFollower::run(const Visit& visit, Following following, const Backtrace::Marks& how,
                                       std::vector<Tensor> masks)
{
    masks.insert(masks.begin(), visit.sources.begin(), visit.sources.end());
    const int options = 4 * static_cast<int>(following) + (how.isExact ? 2 : 0) + (how.infinityMatters ? 1 : 0);
    return m_plans.run({.node = *visit.node,
                        .purpose = static_cast<char>('a' + options) + std::to_string(visit.target),
                        .tensors = std::move(masks),
                        .build = [&](NodeReplay& replay) { return buildCrossing(replay, visit, following, how); },
                        .recompute = [&](int source) { return visit.recompute(m_passages, source); }});
}

ReplayPlans::Outcome NodeFollower::runCheapest(const Visit& visit, const Backtrace::Marks& how,
                                               std::vector<Tensor> masks)
{
    const std::tuple step(visit.node, visit.isOfGradient(), visit.target);
    if (m_following == Following::NonFinite && !m_skipsShortcut.contains(step)) {
        ReplayPlans::Outcome ran = run(visit, Following::Nans, how, masks);
        const int doubt = std::any_cast<const CrossingOutline&>(ran.outline).doubt;
        const bool isInDoubt = doubt != notKept && m_masks.holds(ran.results[doubt]);
        if (isInDoubt || doubt == notKept)
            m_skipsShortcut.insert(step);
        if (!isInDoubt)
            return ran;
    }
    return run(visit, m_following, how, std::move(masks));
}

NodeFollower::Outcome NodeFollower::cross(const Visit& visit, Trail trail, bool isExact, std::vector<Trail>& trails)
{
    std::vector<Tensor> masks(trails.size());
    for (std::size_t source = 0; source < trails.size(); ++source) {
        if (auto* mask = std::get_if<Tensor>(&trails[source].marks))
            masks[source] = std::move(*mask);
    }
    masks.push_back(std::get<Tensor>(std::move(trail.marks)));
    auto [anyOutline, results] = runCheapest(visit, {{}, isExact, trail.concern.infinityMatters}, std::move(masks));
    const auto& outline = std::any_cast<const CrossingOutline&>(anyOutline);

    Outcome outcome{.concern = std::move(trail.concern)};
    outcome.concern.nodes.insert(visit.node->node->id());
    for (const CrossingOutline::Event& event : outline.events) {
        if (!m_masks.holds(results[event.flag]))
            continue;
        outcome.leadsOn = true;
        const bool repeatsForward = visit.isOfGradient() && event.instruction < outline.forwardLength;
        const auto sighting = std::make_shared<const Sighting>(
            Sighting{visit, event.kind, event.instruction, repeatsForward, results[event.mask]});
        if (event.kind == Backtrace::Event::Kind::Birth)
            outcome.birth = sighting;
        else if (event.kind == Backtrace::Event::Kind::Conversion)
            outcome.concern.addConversion(sighting);
        else
            outcome.isSupplied = true;
    }
    for (const auto& [source, mask] : outline.untouched)
        trails[source].marks = std::move(results[mask]);
    for (const CrossingOutline::Arrival& arrival : outline.arrivals) {
        Trail& marked = trails[arrival.source];
        const bool isNew = arrival.flag == notKept || m_masks.holds(results[arrival.flag]);
        if (isNew) {
            outcome.leadsOn = true;
            outcome.concern.infinityMatters = arrival.infinityMatters;
            marked.concern.merge(outcome.concern);
        }
        if (isNew || !marked.isEmpty())
            marked.marks = results[arrival.mask];
    }
    return outcome;
}

} // namespace backstep
