#include "core/diagnosis/comparison/Runs.h"

#include "core/debug/session/SessionInternals.h"
#include "core/diagnosis/comparison/Agreement.h"
#include "core/diagnosis/comparison/Changes.h"
#include "core/ir/Frames.h"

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

/// The first run leads, a node at a time, and the second follows it to the same position.
class RunComparer {
public:
    RunComparer(Session& first, Session& second, const ComparisonOptions& options)
        : m_first(first), m_second(second), m_changes(first, second), m_tolerance(options.tolerance)
    {
        if (options.listsAll)
            m_comparison.errors.emplace();
    }

    Comparison run()
    {
        m_first.restart();
        m_second.restart();
        const Block& root = *m_first.graph().root();
        compareAll(root.inputs(), Pass::Forward);
        while (goesOn() && m_first.lastStop().reason != StopReason::End)
            step();
        if (goesOn() && m_first.position().pass == Pass::Backward)
            compareAll(root.inputs(), Pass::Backward);
        Found& found = m_comparison.difference;
        if (m_comparison.drift && (!found || !found->isOverflow))
            found = std::exchange(m_comparison.drift, std::nullopt);
        return m_comparison;
    }

private:
    bool goesOn() const { return !m_haveParted && (!m_comparison.difference || m_comparison.errors); }

    void note(Difference difference)
    {
        // Runs that have gone different ways have no more positions in common.
        m_haveParted = difference.kind != Difference::Kind::Value && difference.kind != Difference::Kind::Shape;
        Found& held = isDrift(difference) ? m_comparison.drift : m_comparison.difference;
        if (isNews(difference))
            held = std::move(difference);
    }

    bool isNews(const Difference& difference) const
    {
        return !m_comparison.difference && !(m_comparison.drift && isDrift(difference));
    }

    void noteHere(Difference::Kind kind, std::optional<NodeId> node, std::string message)
    {
        note({.kind = kind, .site = {m_first.position(), node}, .message = std::move(message)});
    }

    void step()
    {
        const Position before = m_first.position();
        if (const Stop stop = m_first.move(Motion::Step); isStuck(stop)) {
            if (isStuck(m_second.seek(Position::end())) && !m_comparison.difference)
                fail("the runs agree until both stop: {}", stop.message);
            noteHere(Difference::Kind::Failure, stop.node, "only the first run stops: " + stop.message);
            return;
        }
        const Place place = m_first.place();
        // A literal's effect shows in what uses it.
        if (m_first.position() != before && place.node && place.node->op() != op::Constant)
            compareAll(place.node->outputs(), place.localPass());
    }

    bool isList(const Value& value) const
    {
        const Debuggee& debuggee = *m_first.internals().debuggee;
        return value.type().kind == Type::Kind::List ||
               std::holds_alternative<TensorList>(debuggee.machine().value(debuggee.program().slotOf(value)));
    }

    void compareAll(const std::vector<Value*>& values, Pass pass)
    {
        const Place place = m_first.place();
        for (const Value* value : values) {
            // A list that grows on every trip would cost all its elements each time. They are compared as they
            // are made, and the whole list after the loop.
            const bool isGrowing = !place.loops.empty() && isList(*value);
            // Training never uses this gradient, and for a mask it is a sum that cancels to noise in half precision.
            const bool isUnused = pass == Pass::Backward && m_tolerance.isOfWholeTensor && value->isFrozen();
            if (!goesOn() || isGrowing || isUnused)
                continue;
            const Position target = positionAfter(*value->node(), place.trips(), pass);
            if (m_second.position() != target && isStuck(m_second.seek(target)))
                noteHere(Difference::Kind::Failure, value->node()->id(),
                         "only the second run stops: " + m_second.lastStop().message);
            else if (m_second.position() != target && pass == Pass::Forward)
                noteHere(Difference::Kind::Branch, value->node()->id(),
                         "the second run does not come to " + value->name());
            else
                compare(*value, pass, m_second.position() == target);
        }
    }

    bool isDrift(const Difference& difference) const
    {
        return m_tolerance.isOfWholeTensor && difference.kind == Difference::Kind::Value && !difference.isOverflow;
    }

    /// Once either run has rounded to half precision, all that follows may show it.
    void allowForHalves(const Datum& datum)
    {
        const auto* tensor = std::get_if<Tensor>(&datum);
        if (!m_tolerance.isDefault || !tensor || !tensor->defined() || !isHalf(tensor->dtype()))
            return;
        if (const Tolerance wider = Tolerance::ofHalves(tensor->dtype()); wider.relative > m_tolerance.relative)
            m_tolerance = wider;
    }

    /// The backward pass does not enter a block that no gradient reaches, so the second run may not be there.
    void compare(const Value& value, Pass pass, bool isSecondThere)
    {
        const bool isForward = pass == Pass::Forward;
        const auto datumIn = [&](Session& session) {
            return isForward ? session.value(value.id()) : session.gradient(value.id());
        };
        const auto wholes = [&] { return std::array{datumIn(m_first), isSecondThere ? datumIn(m_second) : Datum()}; };
        const auto changed = isSecondThere ? m_changes.sinceLastLook(value, pass) : std::nullopt;
        const auto [first, second] = changed ? *changed : wholes();
        allowForHalves(first);
        allowForHalves(second);
        const auto* own = std::get_if<Tensor>(&first);
        const auto* other = std::get_if<Tensor>(&second);
        if (m_comparison.errors && own && other && isFloat(own->dtype()))
            m_comparison.errors->include({m_first.position(), value.id(), relativeErrorOf(*own, *other)});
        const std::string label = (isForward ? "" : "grad ") + value.name();
        Found found = disagreement(label, first, second, m_tolerance);
        // What is reported is judged, and described, by the whole tensors.
        if (found && changed && isNews(*found)) {
            const auto [allOfFirst, allOfSecond] = wholes();
            found = disagreement(label, allOfFirst, allOfSecond, m_tolerance);
        }
        if (!found) {
            if (!std::holds_alternative<std::monostate>(first) && !m_comparison.drift && !m_comparison.difference)
                ++(isForward ? m_comparison.valueCount : m_comparison.gradientCount);
            return;
        }
        found->site = {m_first.position(), value.isBlockInput() ? std::nullopt : std::optional(value.node()->id()),
                       value.id()};
        if (isForward)
            noteWhatItDecides(value, *found);
        note(std::move(*found));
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
    Changes m_changes;
    Tolerance m_tolerance;
    Comparison m_comparison;
    bool m_haveParted = false;
};

} // namespace

Comparison compareRuns(Session& first, Session& second, const ComparisonOptions& options)
{
    return RunComparer(first, second, options).run();
}

} // namespace backstep
