#include "core/diagnosis/causes/Causes.h"

#include "core/diagnosis/Wording.h"
#include "core/diagnosis/causes/Reasoning.h"

#include <fmt/format.h>

#include <cmath>

namespace backstep {
namespace {

using causes::Answer;
using causes::Lead;
using causes::Question;
using causes::Sample;

constexpr int mostChains = 4;
constexpr int mostNodesVisited = 80;
/// A cause that lies behind more links than this is of no help, and each link may cost a layer's work.
constexpr std::size_t mostLinksFollowed = 10;
constexpr std::size_t mostLinks = 4;

/// Walks from one element to the element of an operand that explains it.
class CauseWalk {
public:
    CauseWalk(Examination& examination, const Finding& finding)
        : m_examination(examination),
          m_debuggee(examination.debuggee()),
          m_program(m_debuggee.program()),
          m_inspector(m_debuggee),
          m_finding(finding),
          m_trips(placeOf(m_program.graph(), finding.position).trips())
    {
    }

    std::vector<Cause> run()
    {
        const Node& blamed = *m_program.graph().node(*m_finding.node);
        m_position = positionAfter(blamed, m_trips, Pass::Forward);
        std::optional<Lead> lead = note(start(blamed), &blamed, nullptr);
        for (int visited = 0; lead && visited < mostNodesVisited && m_chain.size() < mostLinksFollowed; ++visited) {
            m_examination.poll();
            lead = advance(*lead);
        }
        if (lead && m_chain.size() > mostLinks / 2)
            m_chain.resize(mostLinks / 2);
        else if (m_chain.size() > mostLinks)
            m_chain.erase(m_chain.begin() + mostLinks / 2, m_chain.end() - mostLinks / 2);
        if (!m_chain.empty())
            m_chain.back().mechanism = m_mechanism;
        return m_chain;
    }

private:
    Answer start(const Node& blamed)
    {
        if (std::optional<Answer> labels = ignoredLabels(blamed))
            return *labels;
        const Element& element = *m_finding.element;
        const Value& value = *m_program.graph().value(element.value);
        if (element.pass == Pass::Forward && value.node() == &blamed)
            return blameOperand(m_inspector.inspect(m_position, value, element.index));
        if (definitionOf(blamed).isElementwise)
            return blameOperand(m_inspector.inspect(m_position, *blamed.output(), resultIndex(blamed)));
        if (std::ranges::count(blamed.inputs(), &value) == 0)
            return {};
        const Sample operand = m_inspector.sampleAt(m_position, value, element.index);
        if (operand.number() != 0 && !std::isinf(operand.number()))
            return {};
        return {.lead = Lead{operand.number() == 0 ? Question::WhyZero : Question::WhyInfinite, operand}};
    }

    std::optional<Answer> ignoredLabels(const Node& loss)
    {
        const auto* ignored = givenAttribute<std::int64_t>(loss, "ignore_index");
        if (!ignored)
            return {};
        Sample labels = m_inspector.sampleAt(m_position, *loss.input(1), {});
        const Dims all = labels.tensor.toInts();
        if (all.empty() || std::ranges::count(all, *ignored) != std::ssize(all))
            return {};
        labels.index.resize(labels.tensor.rank());
        return Answer{labels.statement() + ", the index that is ignored, so the mean is over no labels",
                      "all_labels_ignored"};
    }

    /// An element of an elementwise result that the finding's element of an operand is broadcast to. Of several, it is
    /// the one where the last operand, which is the divisor if there is one, is nearest to 0.
    Dims resultIndex(const Node& node)
    {
        const Element& element = *m_finding.element;
        const Dims operandSizes = sizesOf(*m_program.graph().value(element.value));
        const Dims sizes = sizesOf(*node.output());
        const Value& lastInput = *node.inputs().back();
        const Value& ranked = lastInput.isNone() ? *node.input(0) : lastInput;
        Tensor last = m_inspector.sampleAt(m_position, ranked, {}).tensor.broadcastTo(sizes);
        Dims index(sizes.size(), 0);
        const std::size_t added = sizes.size() - operandSizes.size();
        for (std::size_t axis = added; axis < sizes.size(); ++axis) {
            if (operandSizes[axis - added] == sizes[axis]) {
                index[axis] = element.index[axis - added];
                last = last.sliced(static_cast<int>(axis), index[axis], 1);
            }
        }
        const std::vector<double> numbers = last.toDoubles();
        const auto nearest = std::ranges::min_element(numbers, {}, [](double number) { return std::abs(number); });
        std::ranges::transform(index, unravel(nearest - numbers.begin(), last.sizes()), index.begin(), std::plus());
        return index;
    }

    Dims sizesOf(const Value& value)
    {
        return std::get<Tensor>(m_inspector.passageAround(m_position).value(m_program.slotOf(value))).sizes().vec();
    }

    std::optional<Lead> advance(const Lead& lead)
    {
        const Position reader = m_position;
        const Value& value = moveToDefinition(m_program.slotOf(*lead.sample.value));
        const Sample sample{&value, lead.sample.tensor, lead.sample.index};
        if (wasSetByUser(reader))
            return note({sample.statement() + ", under a what-if"}, nullptr, &value);
        if (value.literal() || value.isBlockInput())
            return note(answerAtSource(lead.question, sample), value.literal() ? value.node() : nullptr, &value);
        if (!definitionOf(*value.node()).compute)
            return note({sample.statement()}, value.node(), &value);
        if (lead.question == Question::WhyLarge) {
            if (const auto [earlier, isNew] = m_sizes.emplace(&value, std::abs(sample.number())); !isNew)
                return note({fmt::format("{} grows by a factor of {:.3g} from one trip to the next", value.name(),
                                         earlier->second / std::abs(sample.number())),
                             "growth"},
                            value.node(), &value);
        }
        return note(answer(lead.question, m_inspector.inspect(m_position, value, sample.index)), value.node(), &value);
    }

    /// Goes back through frames and trips, to the node or the input that made what `slot` holds.
    const Value& moveToDefinition(Slot slot)
    {
        while (true) {
            m_passed.push_back(slot);
            const Program::SlotInfo& info = m_program.slot(slot);
            const Program::BlockInfo& block = m_program.block(info.block);
            const int port = info.value->position();
            if (info.value->literal())
                return *info.value;
            m_position = m_program.gap(info.block, info.definedAt, Pass::Forward, m_position);
            if (info.definedAt > 0) {
                const Program::NodeInfo& node = block.nodes[info.definedAt - 1];
                if (node.control < 0)
                    return *info.value;
                // The last block that a custom_gradient has entered may be its backward one.
                const std::optional<Position::Level> last =
                    node.kind == Program::NodeKind::CustomGradient
                        ? Position::Level{0, 0, m_program.block(node.blocks.front()).size()}
                        : m_inspector.passageAround(m_position).execution(node).lastPass(m_program, node);
                --m_position.levels.back().index;
                if (last)
                    m_position.levels.push_back(*last);
                slot = last ? m_program.block(node.blocks[last->block]).outputs[port] : node.inputs[port];
            } else if (block.parent < 0 || block.role == BlockRole::Backward) {
                return *info.value;
            } else if (const std::int64_t trip = m_position.levels.back().trip; trip > 0) {
                const Program::BlockInfo& body = m_program.block(m_program.ownerOf(block).blocks.back());
                m_position.levels.back() = {trip - 1, 1, body.size()};
                slot = body.outputs[port];
            } else {
                m_position.levels.pop_back();
                slot = m_program.ownerOf(block).inputs[port];
            }
        }
    }

    /// Whether a what-if has replaced the value somewhere between its definition and `reader`.
    bool wasSetByUser(const Position& reader)
    {
        const std::vector<Slot> passed = std::exchange(m_passed, {});
        return std::ranges::any_of(m_debuggee.run().edits(), [&](const Run::Edit& edit) {
            return std::ranges::count(passed, edit.slot) > 0 && m_position <= edit.position && edit.position <= reader;
        });
    }

    std::optional<Lead> note(Answer answer, const Node* node, const Value* value)
    {
        if (m_mechanism.empty())
            m_mechanism = std::move(answer.mechanism);
        if (answer.text.empty())
            return answer.lead;
        const Dims trips = placeOf(m_program.graph(), m_position).trips();
        const bool isElsewhen = !trips.empty() && trips != m_trips;
        m_chain.push_back({.text = isElsewhen ? fmt::format("on trip {}, {}", fmt::join(trips, ", "), answer.text)
                                              : std::move(answer.text),
                           .position = m_position,
                           .node = node ? std::optional(node->id()) : std::nullopt,
                           .value = value ? std::optional(value->id()) : std::nullopt});
        return answer.lead;
    }

    Examination& m_examination;
    Debuggee& m_debuggee;
    const Program& m_program;
    causes::Inspector m_inspector;
    const Finding& m_finding;
    Dims m_trips;

    /// Just after the node that is being asked.
    Position m_position;
    /// The slots that the element was held in since the last node.
    std::vector<Slot> m_passed;
    /// How large each value was when the walk last met it.
    std::map<const Value*, double> m_sizes;
    std::string m_mechanism;
    std::vector<Cause> m_chain;
};

bool hasOperandAtFault(const Graph& graph, const Finding& finding)
{
    const bool isOfOneNode = finding.kind == Finding::Kind::NonFinite || finding.kind == Finding::Kind::Spike;
    const Node* node = isOfOneNode && finding.node && finding.element ? graph.node(*finding.node) : nullptr;
    return node && definitionOf(*node).compute && !definitionOf(*node).explain && node->op() != op::Constant;
}

} // namespace

void findCauses(Examination& examination)
{
    int chainsLeft = examination.options().explains ? mostChains : 0;
    for (Finding& finding : examination.diagnosis().findings) {
        if (!hasOperandAtFault(examination.session().graph(), finding) || chainsLeft-- <= 0)
            continue;
        finding.because = CauseWalk(examination, finding).run();
        // Where the result is masked, its operand is meant to be as it is.
        if (!finding.because.empty() && finding.mechanism == "masked_result")
            finding.because.back().mechanism.clear();
    }
}

} // namespace backstep
