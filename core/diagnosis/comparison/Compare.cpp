#include "core/diagnosis/comparison/Compare.h"

#include "core/diagnosis/comparison/Agreement.h"
#include "core/ir/Frames.h"

#include <nlohmann/json.hpp>

#include <utility>

namespace backstep {
namespace {

using Found = std::optional<Difference>;

bool isStuck(const Stop& stop)
{
    if (stop.reason == StopReason::Interrupted)
        throw Interrupted();
    return stop.isFailure();
}

/// The first run leads, a node at a time, and the second seeks to the values of the same names.
/// So the second graph may compute them in another order, or by other means.
class Comparer {
public:
    Comparer(Session& first, Session& second, Tolerance tolerance)
        : m_first(first), m_second(second), m_tolerance(tolerance)
    {
    }

    Comparison run()
    {
        requireSharedNames();
        m_first.restart();
        m_second.restart();
        const Block& root = *m_first.graph().root();
        Found found = compareAll(root.inputs(), Pass::Forward);
        while (!found && m_first.lastStop().reason != StopReason::End)
            found = step();
        if (!found && m_first.position().pass == Pass::Backward)
            found = compareAll(root.inputs(), Pass::Backward);
        if (m_comparison.drift && (!found || !found->isOverflow))
            found = std::exchange(m_comparison.drift, std::nullopt);
        m_comparison.difference = std::move(found);
        return m_comparison;
    }

private:
    /// The second graph's value of that name, if it is inside as many loops.
    const Value* counterpartOf(const Value& value) const
    {
        const Value* counterpart = m_second.graph().findValue(value.name());
        if (!counterpart || !counterpart->node() || !counterpart->node()->block())
            return nullptr;
        const auto depthOf = [](const Value& each) { return enclosingLoops(*each.node()->block()).size(); };
        return depthOf(*counterpart) == depthOf(value) ? counterpart : nullptr;
    }

    /// The counterpart of some value that the block's own nodes compute. It shows whether the second run enters the
    /// block.
    const Value* counterpartInside(const Block& block) const
    {
        for (const Node* node : block.nodes()) {
            for (const Value* value : node->outputs()) {
                if (const Value* counterpart = node->op() == op::Constant ? nullptr : counterpartOf(*value))
                    return counterpart;
            }
        }
        return nullptr;
    }

    void requireSharedNames() const
    {
        bool sharesOne = counterpartInside(*m_first.graph().root()) != nullptr;
        forEachNode(*m_first.graph().root(), [&](const Node& node) {
            for (const Block* block : node.blocks())
                sharesOne = sharesOne || counterpartInside(*block) != nullptr;
        });
        if (!sharesOne)
            fail("the two models compute no value of the same name, so there is nothing to compare");
    }

    Difference differenceHere(Difference::Kind kind, const Node* node, std::string message) const
    {
        return {.kind = kind,
                .position = m_first.position(),
                .node = node ? std::optional(node->id()) : std::nullopt,
                .message = std::move(message)};
    }

    Found step()
    {
        const Position before = m_first.position();
        const Stop stop = m_first.move(Motion::Step);
        if (isStuck(stop))
            return firstIsStuck(stop);
        const Place place = m_first.place();
        if (m_first.position() == before || !place.node)
            return std::nullopt;
        if (place.localPass() == Pass::Forward) {
            if (Found found = compareControl(place))
                return found;
        }
        // A literal's name is the importer's or the parser's choice, and its effect shows in what uses it.
        return place.node->op() == op::Constant ? std::nullopt : compareAll(place.node->outputs(), place.localPass());
    }

    Found firstIsStuck(const Stop& stop)
    {
        if (isStuck(m_second.seek(Position::end())))
            fail("the runs agree until both stop: {}", stop.message);
        const Node* node = stop.node ? m_first.graph().node(*stop.node) : nullptr;
        return differenceHere(Difference::Kind::Failure, node, "only the first run stops: " + stop.message);
    }

    bool secondReaches(const Value& counterpart, DimsRef trips, Pass pass)
    {
        const Position target = positionAfter(*counterpart.node(), trips, pass);
        if (m_second.position() != target)
            isStuck(m_second.seek(target));
        return m_second.position() == target;
    }

    /// After a loop or an `if`: whether the second run went where the first did not.
    Found compareControl(const Place& place)
    {
        const Node& node = *place.node;
        if (node.op() == op::While) {
            const Value* inside = counterpartInside(*node.blocks().back());
            Dims trips = place.trips();
            trips.push_back(m_first.snapshot(false).loops[node.id()].tripCount.value_or(0));
            if (inside && secondReaches(*inside, trips, Pass::Forward)) {
                return differenceHere(Difference::Kind::Trips, &node,
                                      fmt::format("{} ends after {} trips in the first run, and goes on in the second",
                                                  node.name(), trips.back()));
            }
        } else if (node.op() == op::If) {
            const bool tookThen = std::get<Tensor>(m_first.value(node.input(0)->id())).item() != 0;
            const Value* inside = counterpartInside(*node.blocks()[tookThen ? 1 : 0]);
            if (inside && ownerOp(*inside->node()->block()) == op::If &&
                secondReaches(*inside, place.trips(), Pass::Forward))
                return differenceHere(Difference::Kind::Branch, &node,
                                      node.name() + " takes another branch in the second run");
        }
        return std::nullopt;
    }

    /// Why the second run does not come to a value that the first has just computed.
    Difference secondIsElsewhere(const Value& value, const Value& counterpart) const
    {
        if (const Stop& stop = m_second.lastStop(); isStuck(stop))
            return differenceHere(Difference::Kind::Failure, value.node(),
                                  "only the second run stops: " + stop.message);
        const Node* owner = counterpart.node()->block()->owner();
        while (owner && owner->op() != op::While && owner->op() != op::If)
            owner = owner->block()->owner();
        if (owner && owner->op() == op::While)
            return differenceHere(Difference::Kind::Trips, value.node(),
                                  owner->name() + " ends before this trip in the second run");
        return differenceHere(Difference::Kind::Branch, value.node(),
                              "the second run does not take the branch that computes " + value.name());
    }

    bool isList(const Value& value) const
    {
        return value.type().kind == Type::Kind::List || std::holds_alternative<TensorList>(m_first.value(value.id()));
    }

    Found compareAll(const std::vector<Value*>& values, Pass pass)
    {
        const Dims trips = m_first.place().trips();
        for (const Value* value : values) {
            const Value* counterpart = counterpartOf(*value);
            // A list that grows on every trip would cost all its elements each time. They are compared as they
            // are made, and the whole list after the loop.
            if (!counterpart || (!trips.empty() && isList(*value)))
                continue;
            // Training never uses this gradient, and for a mask it is a sum that cancels to noise in half precision.
            if (pass == Pass::Backward && m_tolerance.isOfWholeTensor && value->isFrozen())
                continue;
            if (!secondReaches(*counterpart, trips, pass) && (pass == Pass::Forward || isStuck(m_second.lastStop())))
                return secondIsElsewhere(*value, *counterpart);
            Found found = compare(*value, *counterpart, pass);
            if (found && !isDrift(*found))
                return found;
            if (found && !m_comparison.drift)
                m_comparison.drift = std::move(found);
        }
        return std::nullopt;
    }

    bool isDrift(const Difference& difference) const
    {
        return m_tolerance.isOfWholeTensor && difference.kind == Difference::Kind::Value && !difference.isOverflow;
    }

    /// Once either run has rounded to half precision, all that follows may show it.
    void allowForHalves(const Datum& datum)
    {
        const auto* tensor = std::get_if<Tensor>(&datum);
        if (!m_tolerance.allowsForHalves || !tensor || !tensor->defined() || !isHalf(tensor->dtype()))
            return;
        if (const Tolerance wider = Tolerance::ofHalves(tensor->dtype()); wider.relative > m_tolerance.relative)
            m_tolerance = wider;
    }

    Found compare(const Value& value, const Value& counterpart, Pass pass)
    {
        const bool isForward = pass == Pass::Forward;
        const Datum first = isForward ? m_first.value(value.id()) : m_first.gradient(value.id());
        Datum second;
        // The backward pass does not enter a block that no gradient reaches.
        if (m_second.position() == positionAfter(*counterpart.node(), m_first.place().trips(), pass))
            second = isForward ? m_second.value(counterpart.id()) : m_second.gradient(counterpart.id());
        allowForHalves(first);
        allowForHalves(second);
        Found found = disagreement((isForward ? "" : "grad ") + value.name(), first, second, m_tolerance);
        if (!found) {
            if (!std::holds_alternative<std::monostate>(first) && !m_comparison.drift)
                ++(isForward ? m_comparison.valueCount : m_comparison.gradientCount);
            return found;
        }
        found->position = m_first.position();
        found->value = value.id();
        if (!value.isBlockInput())
            found->node = value.node()->id();
        if (isForward)
            noteWhatItDecides(value, *found);
        return found;
    }

    static void noteWhatItDecides(const Value& value, Difference& difference)
    {
        for (const Use& use : value.uses()) {
            const Block* block = use.user->block();
            if (use.user->op() == op::If) {
                difference.kind = Difference::Kind::Branch;
                difference.message += fmt::format(", so {} takes another branch", use.user->name());
            } else if (use.user == block->returnNode() && isPredicate(*block)) {
                difference.kind = Difference::Kind::Trips;
                difference.message += fmt::format(", so {} makes another number of trips", block->owner()->name());
            }
        }
    }

    Session& m_first;
    Session& m_second;
    Tolerance m_tolerance;
    Comparison m_comparison;
};

std::string_view differenceName(Difference::Kind kind)
{
    switch (kind) {
    case Difference::Kind::Value: return "value";
    case Difference::Kind::Shape: return "shape";
    case Difference::Kind::Trips: return "trips";
    case Difference::Kind::Branch: return "branch";
    case Difference::Kind::Failure: break;
    }
    return "failure";
}

std::string whereIs(const Graph& graph, const Difference& difference)
{
    // The gradients of the model's inputs are compared once they are complete, so the last node is not to blame.
    const bool isOfInput = difference.value && !difference.node && difference.position.pass == Pass::Backward;
    return isOfInput ? "the end of the backward pass" : placeOf(graph, difference.position).toString();
}

Json differenceToJson(const Graph& graph, const Difference& difference)
{
    Json json;
    json["kind"] = differenceName(difference.kind);
    json.update(toJson(graph, difference.position, difference.node ? graph.node(*difference.node) : nullptr));
    json["value"] = difference.value ? Json(graph.value(*difference.value)->name()) : Json();
    if (difference.element) {
        json["index"] = difference.element->index;
        json["first"] = numberToJson(difference.element->first);
        json["second"] = numberToJson(difference.element->second);
    }
    json["message"] = difference.message;
    return json;
}

} // namespace

Comparison compareRuns(Session& first, Session& second, Tolerance tolerance)
{
    return Comparer(first, second, tolerance).run();
}

StyledText toText(const Graph& graph, const Comparison& comparison)
{
    const std::string counts =
        fmt::format("{} values and {} gradients", comparison.valueCount, comparison.gradientCount);
    StyledText text;
    if (!comparison.difference)
        return text.add(fmt::format("The runs agree: {} were compared.\n", counts));
    text.add("The runs part at ", TextStyle::Problem);
    text.add(whereIs(graph, *comparison.difference), TextStyle::Heading);
    text.add(fmt::format("\n  {}\n", comparison.difference->message));
    if (const std::optional<Difference>& drift = comparison.drift) {
        text.add("They drift apart earlier, at ");
        text.add(whereIs(graph, *drift), TextStyle::Heading);
        text.add(fmt::format("\n  {}\n", drift->message));
    }
    return text.add(fmt::format("  {} agree before that.\n", counts), TextStyle::Muted);
}

Json toJson(const Graph& graph, const Comparison& comparison)
{
    Json json;
    json["difference"] = comparison.difference ? differenceToJson(graph, *comparison.difference) : Json();
    if (comparison.drift)
        json["drift"] = differenceToJson(graph, *comparison.drift);
    json["values_compared"] = comparison.valueCount;
    json["gradients_compared"] = comparison.gradientCount;
    return json;
}

} // namespace backstep
