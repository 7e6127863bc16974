#include "core/diagnosis/comparison/Parting.h"

#include "core/diagnosis/NodeStepper.h"
#include "core/diagnosis/comparison/Agreement.h"
#include "core/diagnosis/comparison/Pairing.h"

namespace backstep {
namespace {

constexpr std::array<std::string_view, 2> sideNames{"first", "second"};

/// Partners are far more alike than the results, since a difference may grow on its way, but rounding must not part
/// them.
Likeness likenessOfPartners(const std::optional<Mismatch>& mismatch, const Tolerance& tolerance)
{
    constexpr double growth = 100;
    constexpr double tightest = 1e-5;
    constexpr double loosest = 1e-3;
    // The absolute tolerance for half precision is the type's epsilon.
    if (tolerance.isOfWholeTensor)
        return {3 * tolerance.absolute, tolerance.absolute};
    const double ofElements = std::clamp(mismatch ? mismatch->error / growth : loosest, tightest, loosest);
    return {ofElements, std::max(ofElements / 30, tightest / 5)};
}

class PartingFinder {
public:
    PartingFinder(const std::array<ComparedModel, 2>& models, const std::optional<Mismatch>& mismatch,
                  Tolerance tolerance)
        : m_models(models),
          m_mismatch(mismatch),
          m_tolerance(tolerance),
          m_likeness(likenessOfPartners(mismatch, tolerance)),
          m_pass(mismatch ? mismatch->pass : Pass::Forward),
          m_flows{flowOf(0), flowOf(1)},
          m_pairings{pairingOf(0), pairingOf(1)}
    {
    }

    /// Of the values of the first model that have partners, up to the difference.
    std::int64_t agreedBefore(const Position& position) const
    {
        std::int64_t count = 0;
        for (int index = 0; index < countOf(m_flows[0].items); ++index)
            count += m_pairings[0].hasPartner(index) && m_flows[0].items[index].position <= position ? 1 : 0;
        return count;
    }

    void listErrors(ErrorList& errors) const
    {
        for (int index = 0; index < countOf(m_flows[0].items); ++index) {
            const Flow::Item& item = m_flows[0].items[index];
            const Pairing::Nearest& nearest = m_pairings[0].nearestTo(index);
            if (item.isFloat && item.node() && nearest.item >= 0)
                errors.include(
                    {item.position, item.value->id(), nearest.distance, m_flows[1].items[nearest.item].value->name()});
        }
    }

    Difference blame(const Mismatch& mismatch) const
    {
        const std::array<std::optional<int>, 2> blamed = chooseBlamed();
        Difference difference = mismatch.difference;
        difference.consequence = difference.message;
        const std::optional<int> shown = blamed[0] ? blamed[0] : endOf(0);
        if (shown)
            difference.site = siteOf(0, *shown);
        else
            difference.site.position = m_pass == Pass::Forward ? Position() : Position::end();
        if (const std::optional<int> other = blamed[1] ? blamed[1] : endOf(1))
            difference.inSecond = siteOf(1, *other);
        if (!blameCourse(blamed, difference))
            describeValues(blamed, difference);
        if (difference.message == difference.consequence)
            difference.consequence.clear();
        return difference;
    }

private:
    Flow flowOf(int side) const { return recordFlow(m_models.at(side).project, m_models.at(side).device, m_pass); }

    std::optional<int> endOf(int side) const
    {
        const std::map<ValueId, int>& ends = m_flows.at(side).ends;
        const auto end = m_mismatch ? ends.find(m_mismatch->values.at(side)->id()) : ends.end();
        return end == ends.end() ? std::nullopt : std::optional(end->second);
    }

    Pairing pairingOf(int side) const { return {m_flows.at(side), m_flows.at(1 - side), m_likeness, endOf(side)}; }

    const Flow::Item& itemOf(int side, int index) const { return m_flows.at(side).items[index]; }

    /// A gradient differs because of the node that reads its value, where it is clear which one that is.
    const Node* nodeBehind(int side, const Flow::Item& item) const
    {
        if (m_pass == Pass::Forward)
            return item.node();
        const auto cutsIt = [&](int reader) {
            return !definitionOf(*itemOf(side, reader).node()).passesGradient && itemOf(side, reader).isFloat;
        };
        const auto cutter = std::ranges::find_if(item.operands, cutsIt);
        if (cutter != item.operands.end())
            return itemOf(side, *cutter).node();
        return item.operands.size() == 1 ? itemOf(side, item.operands.front()).node() : item.node();
    }

    RunSite siteOf(int side, int index) const
    {
        const Flow::Item& item = itemOf(side, index);
        const Node* node = nodeBehind(side, item);
        RunSite site{item.position, node ? std::optional(node->id()) : std::nullopt, item.value->id()};
        if (node && node != item.node()) {
            const auto isIt = [&](int reader) { return itemOf(side, reader).node() == node; };
            const Position& read = itemOf(side, *std::ranges::find_if(item.operands, isIt)).position;
            site.position = positionAfter(*node, placeOf(*node->graph(), read).trips(), Pass::Backward);
        }
        return site;
    }

    /// Whether the two items read the same elements, as those that were meant to do the same work do.
    bool readAlike(int first, int second) const
    {
        const std::vector<int> others = m_pairings[1].partneredSourcesOf(second);
        return std::ranges::any_of(m_pairings[0].partneredSourcesOf(first), [&](int own) {
            return std::ranges::any_of(others, [&](int other) {
                return m_likeness.holds(*itemOf(0, own).fingerprint, *itemOf(1, other).fingerprint);
            });
        });
    }

    /// Two exporters may also prepare a mask or an index in ways that have nothing in common. So floats go first.
    std::vector<int> candidatesOf(int side) const
    {
        constexpr std::size_t most = 16;
        std::vector<int> candidates = m_pairings.at(side).frontier();
        const auto comesFromFloats = [&](int index) {
            const Flow::Item& item = itemOf(side, index);
            const auto isFloatItem = [&](int operand) { return itemOf(side, operand).isFloat; };
            return item.isFloat && (std::ranges::any_of(item.operands, isFloatItem) || readsParameter(item));
        };
        std::ranges::stable_partition(candidates, comesFromFloats);
        candidates.resize(std::min(candidates.size(), most));
        for (int& candidate : candidates)
            candidate = m_pairings.at(side).originOf(candidate);
        return candidates;
    }

    static bool readsParameter(const Flow::Item& item)
    {
        return item.node() && std::ranges::any_of(item.node()->inputs(), &Value::isParameter);
    }

    std::array<std::optional<int>, 2> chooseBlamed() const
    {
        const std::vector<int> own = candidatesOf(0);
        const std::vector<int> others = candidatesOf(1);
        std::array<std::optional<int>, 2> blamed;
        if (!own.empty())
            blamed[0] = own.front();
        if (!others.empty())
            blamed[1] = others.front();
        const auto alike =
            std::ranges::find_if(others, [&](int other) { return blamed[0] && readAlike(*blamed[0], other); });
        if (alike != others.end())
            blamed[1] = *alike;
        return blamed;
    }

    /// The passages around an item, innermost first.
    std::vector<const Flow::Passage*> passagesAround(int side, int index) const
    {
        const std::vector<Flow::Passage>& all = m_flows.at(side).passages;
        std::vector<const Flow::Passage*> passages;
        for (int at = itemOf(side, index).passage; at >= 0; at = all[at].outer)
            passages.push_back(&all[at]);
        return passages;
    }

    /// The other model's passage that has as many of its kind before it. Null if there is none.
    const Flow::Passage* counterpartOf(int side, const Flow::Passage& passage) const
    {
        const auto isAlike = [&](const Flow::Passage& other) { return other.frame->op() == passage.frame->op(); };
        const std::vector<Flow::Passage>& own = m_flows.at(side).passages;
        auto before = std::count_if(own.data(), &passage, isAlike);
        for (const Flow::Passage& other : m_flows.at(1 - side).passages) {
            if (isAlike(other) && before-- == 0)
                return &other;
        }
        return nullptr;
    }

    /// Whether the item is computed on a trip that the other model's loop did not make.
    bool isOnExtraTrip(int side, int index, const Flow::Passage& loop, const Flow::Passage& other) const
    {
        const Place place = placeOf(*loop.frame->graph(), itemOf(side, index).position);
        return other.course < loop.course &&
               std::ranges::find(place.loops, loop.frame, &Place::Loop::node)->trip == other.course;
    }

    /// Blames a loop or an `if` as a whole, if the first value without a partner lies where the other model did not go.
    bool blameCourse(const std::array<std::optional<int>, 2>& blamed, Difference& difference) const
    {
        for (const int side : {0, 1}) {
            if (!blamed.at(side) || m_pass == Pass::Backward)
                continue;
            for (const Flow::Passage* passage : passagesAround(side, *blamed.at(side))) {
                const Flow::Passage* other = counterpartOf(side, *passage);
                const bool isLoop = passage->frame->op() == op::While;
                if (isLoop ? other && isOnExtraTrip(side, *blamed.at(side), *passage, *other)
                           : !other || other->course != passage->course) {
                    describeCourse(side == 0 ? std::array{passage, other} : std::array{other, passage}, difference);
                    return true;
                }
            }
        }
        return false;
    }

    static void describeCourse(const std::array<const Flow::Passage*, 2>& passages, Difference& difference)
    {
        const auto [first, second] = passages;
        if (first)
            difference.site = {first->position, first->frame->id()};
        if (second)
            difference.inSecond = {second->position, second->frame->id()};
        const Node& frame = *(first ? first : second)->frame;
        difference.kind = frame.op() == op::While ? Difference::Kind::Trips : Difference::Kind::Branch;
        if (!first || !second)
            difference.message = fmt::format("only the {} model has the branch that these inputs take here",
                                             sideNames.at(first ? 0 : 1));
        else if (frame.op() == op::While)
            difference.message = fmt::format("{} makes {} trips in the first run, and {} in the second", frame.name(),
                                             first->course, second->course);
        else
            difference.message = frame.name() + " takes another branch in the second run";
    }

    Tensor elementsAt(int side, int index) const
    {
        return elementsOf(itemOf(side, index), m_pass, m_models.at(side).project, m_models.at(side).device);
    }

    void describeValues(const std::array<std::optional<int>, 2>& blamed, Difference& difference) const
    {
        if (!blamed[0]) {
            if (blamed[1])
                difference.message = "every value of the first model is also in the second, which goes on from there";
            return;
        }
        const std::string label = (m_pass == Pass::Forward ? "" : "grad ") + itemOf(0, *blamed[0]).value->name();
        difference.message =
            fmt::format("the second model has no value like {}, though it has all that goes into it", label);
        if (blamed[1] && readAlike(*blamed[0], *blamed[1])) {
            const Tensor first = elementsAt(0, *blamed[0]);
            const Tensor second = elementsAt(1, *blamed[1]);
            const bool isSameWork =
                itemOf(0, *blamed[0]).value->node()->op() == itemOf(1, *blamed[1]).value->node()->op();
            const bool fit = !first.defined() || !second.defined() || first.sizes() == second.sizes() ||
                             (isSameWork && difference.kind == Difference::Kind::Shape);
            // It may still be within the tolerance here.
            std::optional<Difference> found = fit ? disagreement(label, first, second, m_tolerance) : std::nullopt;
            if (fit && !found)
                found = disagreement(label, first, second,
                                     {.relative = m_likeness.ofMeans, .absolute = 0, .isOfWholeTensor = true});
            if (found) {
                difference.kind = found->kind;
                difference.element = found->element;
                difference.message = found->message;
            }
        }
        difference.message += whichParameterDiffers(itemOf(0, *blamed[0]));
    }

    std::string whichParameterDiffers(const Flow::Item& item) const
    {
        for (const Value* input :
             item.node() && m_pass == Pass::Forward ? item.node()->inputs() : std::vector<Value*>()) {
            const Tensor* own = input->isParameter() ? findTensor(m_models[0].project.inputs, input->name()) : nullptr;
            const Tensor* other = findTensor(m_models[1].project.inputs, input->name());
            if (own && other && own->sizes() == other->sizes() && disagreement("", *own, *other, m_tolerance))
                return fmt::format("; the parameter {} differs", input->name());
        }
        return {};
    }

    const std::array<ComparedModel, 2>& m_models;
    const std::optional<Mismatch>& m_mismatch;
    Tolerance m_tolerance;
    Likeness m_likeness;
    Pass m_pass;
    std::array<Flow, 2> m_flows;
    std::array<Pairing, 2> m_pairings;
};

} // namespace

void findParting(const std::array<ComparedModel, 2>& models, const std::optional<Mismatch>& mismatch,
                 Tolerance tolerance, bool listsAll, Comparison& comparison)
{
    const PartingFinder finder(models, mismatch, tolerance);
    if (listsAll)
        finder.listErrors(comparison.errors.emplace());
    if (!mismatch)
        return;
    comparison.difference = finder.blame(*mismatch);
    (mismatch->pass == Pass::Forward ? comparison.valueCount : comparison.gradientCount) =
        finder.agreedBefore(comparison.difference->site.position);
}

Difference describeStop(const std::array<ComparedModel, 2>& models, int side, const std::string& message)
{
    Difference difference{.kind = Difference::Kind::Failure,
                          .message = fmt::format("only the {} run stops: {}", sideNames.at(side), message)};
    NodeStepper stepper(models.at(side).project, models.at(side).device, Pass::Forward);
    stepper.runTo({Pass::Forward, {{0, 0, stepper.machine().block().size()}}});
    if (const std::optional<Run::Failure>& failure = stepper.failure(); failure && failure->node)
        (side == 0 ? difference.site : difference.inSecond.emplace()) = {failure->position, failure->node->id()};
    return difference;
}

} // namespace backstep
