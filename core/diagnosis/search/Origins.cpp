#include "core/diagnosis/search/Origins.h"

#include "core/runtime/program/ListOperators.h"

#include <cmath>

namespace backstep {
namespace {

/// Where the parts of a list lie in the tensor that they are joined into, or split from.
struct Partition {
    Partition(const Program::NodeInfo& node, const TensorList& parts, const Tensor& whole)
    {
        const int axis = normalizeAxis(listAttribute(node, "axis"), whole.rank());
        inner = elementCount(whole.sizes().slice(axis + 1));
        parts.forEachDefined([&](std::int64_t, const Tensor& part) {
            starts.push_back(starts.back() + inner * (part.rank() < whole.rank() ? 1 : part.sizes()[axis]));
        });
    }

    std::int64_t inWhole(std::int64_t part, std::int64_t element) const
    {
        const std::int64_t row = starts[part + 1] - starts[part];
        return element / row * starts.back() + starts[part] + element % row;
    }

    std::pair<std::int64_t, std::int64_t> inParts(std::int64_t element) const
    {
        const std::int64_t column = element % starts.back();
        const std::int64_t part = std::ranges::upper_bound(starts, column) - starts.begin() - 1;
        return {part, element / starts.back() * (starts[part + 1] - starts[part]) + column - starts[part]};
    }

    std::map<std::int64_t, ElementMarks> across(const std::map<std::int64_t, ElementMarks>& trail, bool intoWhole) const
    {
        std::map<std::int64_t, ElementMarks> result;
        for (const auto& [part, marks] : trail) {
            for (const auto& [element, mark] : marks) {
                const auto [toPart, toElement] =
                    intoWhole ? std::pair(std::int64_t{0}, inWhole(part, element)) : inParts(element);
                result[toPart][toElement].merge(mark);
            }
        }
        return result;
    }

    std::int64_t inner = 1;
    /// In elements, within one row of the whole.
    Dims starts{0};
};

/// For the list operators that move whole tensors, working at the place `at`: where `part` is on the other side.
std::optional<std::int64_t> movedPart(std::string_view name, int input, std::int64_t at, std::int64_t part,
                                      bool towardsResult)
{
    const bool isElementOperand = name == op::List || (name == op::ListInsert && input == 1);
    if (!isElementOperand && input != 0)
        return std::nullopt;
    if (isElementOperand || name == op::ListAt) {
        if (isElementOperand == towardsResult)
            return at;
        return part == at ? std::optional<std::int64_t>(0) : std::nullopt;
    }
    if ((name == op::ListInsert) == towardsResult)
        return part + (part >= at ? 1 : 0);
    return part == at ? std::nullopt : std::optional(part - (part > at ? 1 : 0));
}

} // namespace

void Origins::ask(Slot slot, Pass pass, std::string name)
{
    Mark mark;
    mark.reach.set(std::min(m_names.size(), mark.reach.size() - 1));
    const Datum held = pass == Pass::Forward ? m_debuggee.value(slot) : m_debuggee.gradient(slot);
    if (m_debuggee.summarize({held}).front().value_or(Summary()).isFinite())
        return;
    const Datum datum = m_debuggee.engine().download(held);
    Trail trail;
    const auto markPart = [&](std::int64_t part, const Tensor& tensor) {
        if (ElementMarks marks = markNonFinite(tensor, mark); !marks.empty())
            trail[part] = std::move(marks);
    };
    if (const auto* tensor = std::get_if<Tensor>(&datum))
        markPart(0, *tensor);
    else
        std::get<TensorList>(datum).forEachDefined(markPart);
    m_names.push_back(std::move(name));
    if (pass == Pass::Forward)
        followValue(slot, m_debuggee.position(), trail);
    else
        mergeTrails(m_gradients[slot], trail);
}

/// The machine itself seeds the backward pass, and adds gradients where blocks meet. Either can overflow.
Finding Origins::findingWithoutNode(const Position& asked)
{
    const double scale = m_debuggee.engine().options().lossScale;
    if (scale != 1 && asked.pass == Pass::Backward) {
        m_debuggee.seek(asked);
        const Datum loss = m_debuggee.value(m_program.loss());
        const auto* tensor = std::get_if<Tensor>(&loss);
        if (tensor && std::isinf(Tensor::full(tensor->dtype(), {}, scale).item()))
            return {.mechanism = "loss_scale",
                    .position = asked,
                    .title = "Inf born in the loss scale",
                    .cause = fmt::format("The backward pass starts from {}, which overflows {}, the type of the loss.",
                                         scale, dtypeName(tensor->dtype()))};
    }
    return {.mechanism = "gradient_sum",
            .position = asked,
            .title = "Inf born in a sum of gradients",
            .cause = "Finite gradients from inside and outside a block add up to more than the type holds."};
}

std::vector<Finding> Origins::search()
{
    const Position asked = m_debuggee.position();
    searchValues(Pass::Backward);
    searchBackward(asked);
    searchValues(Pass::Forward);

    Mark::Reach unexplained;
    for (std::size_t question = 0; question < std::min(m_names.size(), unexplained.size()); ++question)
        unexplained[question] = !m_explained[question];
    if (unexplained.any())
        report(findingWithoutNode(asked), unexplained);

    std::vector<Finding> findings;
    for (auto& [key, origin] : m_origins) {
        for (std::size_t question = 0; question < m_names.size(); ++question) {
            if (origin.reach[std::min(question, origin.reach.size() - 1)])
                origin.finding.reaches.push_back(m_names[question]);
        }
        findings.push_back(std::move(origin.finding));
    }
    std::ranges::stable_sort(findings, {}, &Finding::position);
    return findings;
}

void Origins::mergeTrails(Trail& trail, const Trail& other)
{
    for (const auto& [part, marks] : other)
        mergeMarks(trail[part], marks);
}

NodeTrace Origins::replay(const Program::NodeInfo& node, prim::Trace& trace, std::map<Slot, prim::Expr>& values)
{
    std::vector<prim::Expr> inputs;
    for (const Slot slot : node.inputs) {
        if (slot != noSlot && !values.contains(slot))
            values[slot] = trace.addArgument(std::get<Tensor>(m_debuggee.value(slot)));
        inputs.push_back(slot == noSlot ? prim::Expr() : values.at(slot));
    }
    const prim::Expr key = trace.addArgument(m_debuggee.machine().randomKey(node));
    trace.beginNode();
    return {node, trace, inputs, key};
}

std::map<int, ElementMarks> Origins::follow(const wording::Replay& replay, const Position& position,
                                            std::map<int, ElementMarks> marks, const std::vector<int>& borders)
{
    m_replay = &replay;
    m_replayPosition = position;
    m_replayBirth.reset();
    m_replayConversion = -1;
    return replay.autopsy.follow(std::move(marks), borders, *this);
}

Finding Origins::describe(const Autopsy::Event& event) const
{
    const Node& node = *m_replay->node.node;
    std::optional<Element> element;
    for (const auto& [id, slot] : m_replayTargets) {
        const Tensor& target = m_replay->autopsy.result(id);
        const ElementMarks bad = markNonFinite(target, {});
        const bool isAlike = target.sizes().equals(m_replay->trace[event.instruction].sizes) &&
                             !std::isfinite(elementAt(target, event.element));
        if (!element && !bad.empty())
            element = {m_replayPosition, m_program.slot(slot).value->id(), m_replayPosition.localPass(),
                       unravel(isAlike ? event.element : bad.begin()->first, target.sizes())};
    }
    return {.mechanism = wording::mechanism(*m_replay, event, m_replayPosition.localPass()),
            .position = m_replayPosition,
            .node = node.id(),
            .element = element,
            .title = fmt::format("{} born in {}, {}", wording::number(event.result), node.op(),
                                 wording::moment(placeOf(m_program.graph(), m_replayPosition))),
            .cause = wording::cause(*m_replay, event)};
}

void Origins::born(const Autopsy::Event& event, const Mark& mark)
{
    if (!m_replayBirth)
        m_replayBirth = describe(event);
    report(*m_replayBirth, mark.reach);
}

int Origins::converted(const Autopsy::Event& event)
{
    if (m_replayConversion < 0) {
        m_replayConversion = countOf(m_conversions);
        m_conversions.push_back(describe(event));
    }
    return m_replayConversion;
}

/// An Inf that the model supplies is meant to be there; the fault is in what made NaN of it.
void Origins::supplied(const Mark& mark)
{
    m_explained |= mark.reach;
    if (mark.conversion >= 0)
        report(m_conversions[mark.conversion], mark.reach);
}

void Origins::report(const Finding& finding, const Mark::Reach& reach)
{
    m_explained |= reach;
    const auto [entry, isFirst] = m_origins.try_emplace({finding.position.pass, finding.node, finding.value});
    if (isFirst || finding.position < entry->second.finding.position)
        entry->second.finding = finding;
    entry->second.reach |= reach;
}

Origins::Trail Origins::acrossListOperator(const Program::NodeInfo& node, int input, const Trail& trail,
                                           bool towardsResult)
{
    const std::string& name = node.node->op();
    const Machine& machine = m_debuggee.machine();
    if (name == op::ListConcat || name == op::ListSplit) {
        const bool joins = name == op::ListConcat;
        const auto [list, whole] =
            joins ? std::pair(node.inputs[0], node.outputs[0]) : std::pair(node.outputs[0], node.inputs[0]);
        const auto& parts = std::get<TensorList>(machine.value(list));
        if (parts.size() == 0 || input != 0)
            return parts.size() == 0 && joins && input == 1 ? trail : Trail();
        return Partition(node, parts, std::get<Tensor>(machine.value(whole))).across(trail, joins == towardsResult);
    }
    const std::int64_t at = name == op::List ? input : listPosition(machine, node);
    Trail result;
    for (const auto& [part, marks] : trail) {
        if (const std::optional<std::int64_t> to = movedPart(name, input, at, part, towardsResult))
            result[*to] = marks;
    }
    return result;
}

} // namespace backstep
