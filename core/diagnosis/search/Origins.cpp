#include "core/diagnosis/search/Origins.h"

#include "core/diagnosis/Wording.h"
#include "core/diagnosis/search/Autopsy.h"
#include "core/diagnosis/search/OriginWording.h"
#include "core/diagnosis/search/Reading.h"
#include "core/runtime/PollScope.h"

#include <fmt/format.h>

#include <cmath>

namespace backstep {
namespace {

/// Each costs a sweep through the forward pass, and the later origins are seldom the ones to look at.
constexpr std::size_t mostOriginsWithRows = 3;

std::string_view describeSource(const ValueSweep::Source& source, const Value& value)
{
    switch (source.kind) {
    case ValueSweep::Source::Kind::Constant: return "The constant";
    case ValueSweep::Source::Kind::WhatIf: return "The what-if for";
    case ValueSweep::Source::Kind::Input: break;
    }
    return value.isParameter() ? "The parameter" : "The input";
}

} // namespace

Origins::Origins(Debuggee& debuggee)
    : m_debuggee(debuggee),
      m_program(debuggee.program()),
      m_passages(debuggee),
      m_masks(debuggee.engine()),
      m_follower(m_passages, m_masks, Following::NonFinite),
      m_values(m_passages, m_masks, m_follower, *this),
      m_gradients(m_passages, m_masks, m_follower, m_values, *this)
{
}

void Origins::ask(Slot slot, Pass pass, std::string name)
{
    const Datum held = pass == Pass::Forward ? m_debuggee.value(slot) : m_debuggee.gradient(slot);
    const Summary summary = m_debuggee.summarize({held}).front().value_or(Summary());
    if (summary.isFinite())
        return;
    Trail trail{m_masks.nonFiniteOf(held)};
    trail.concern.questions.insert(m_questions.size());
    m_questions.push_back({std::move(name), summary.nanCount > 0});
    if (pass == Pass::Forward)
        m_values.mark(slot, m_debuggee.position(), std::move(trail));
    else
        m_gradients.mark(slot, std::move(trail));
}

std::vector<Finding> Origins::search(bool namesRows)
{
    if (m_questions.empty())
        return {};
    for (const GradientSweep::Overflow& overflow : m_gradients.run())
        reportOverflow(overflow);
    m_values.run();
    reportUnexplained();
    mergeEchoes();

    std::vector<Origin> origins;
    for (auto& [key, origin] : m_origins)
        origins.push_back(std::move(origin));
    std::ranges::stable_sort(origins, {}, [](const Origin& origin) { return origin.finding.position; });
    std::vector<Finding> findings;
    findings.reserve(origins.size());
    for (Origin& origin : origins)
        findings.push_back(complete(std::move(origin), namesRows && findings.size() < mostOriginsWithRows));
    return findings;
}

/// A backward step computes parts of its node again, and so meets a fault of the forward pass a second time.
void Origins::mergeEchoes()
{
    for (auto echo = m_origins.begin(); echo != m_origins.end();) {
        const Origin& origin = echo->second;
        const auto first = origin.sighting && origin.sighting->repeatsForward
                               ? m_origins.find({Pass::Forward, origin.finding.node, std::nullopt})
                               : m_origins.end();
        if (first != m_origins.end())
            first->second.concern.merge(origin.concern);
        echo = first != m_origins.end() ? m_origins.erase(echo) : std::next(echo);
    }
}

Finding Origins::complete(Origin origin, bool namesRows)
{
    Finding finding = std::move(origin.finding);
    if (origin.sighting) {
        Autopsy autopsy(m_passages, *origin.sighting);
        describeOrigin(m_program.graph(), autopsy, finding);
        if (namesRows)
            finding.rows = rowsBehind(m_passages, autopsy.blamedValues(), autopsy.visit().before);
    }
    for (std::size_t question = 0; question < m_questions.size(); ++question) {
        if (origin.concern.questions.contains(question))
            finding.reaches.push_back(m_questions[question].name);
    }
    forEachNode(*m_program.graph().root(), [&](const Node& node) {
        if (origin.concern.nodes.contains(node.id()) && node.id() != finding.node)
            finding.path.push_back(node.id());
    });
    return finding;
}

void Origins::crossed(const NodeFollower::Outcome& outcome)
{
    if (const std::function<void()>& poll = PollScope::current())
        poll();
    if (outcome.birth)
        report(outcome.birth, outcome.concern);
    if (outcome.isSupplied)
        acceptInfinity(outcome.concern);
}

void Origins::reached(const ValueSweep::Source& source, const Trail& trail)
{
    Device& device = m_debuggee.engine().device();
    const Tensor elements = device.download(source.tensor).magnitudesIfComplex();
    Tensor nans = Tensor::full(DType::Bool, elements.sizes().vec(), 0);
    const std::span<bool> isNan = nans.writable<bool>();
    bool hasInfinity = false;
    for (const std::int64_t element : markedElements(device.download(std::get<Tensor>(trail.marks)))) {
        const double number = elements.at(unravel(element, elements.sizes()));
        isNan[element] = std::isnan(number);
        hasInfinity = hasInfinity || std::isinf(number);
    }
    if (hasInfinity)
        acceptInfinity(trail.concern);
    const Dims marked = markedElements(nans);
    if (marked.empty())
        return;

    const Value& value = *m_program.slot(source.slot).value;
    const bool isData = source.kind == ValueSweep::Source::Kind::Input && !value.isParameter();
    const std::string others = marked.size() > 1 ? fmt::format(" and at {} more", marked.size() - 1) : "";
    report({.finding = {.mechanism = value.isParameter() ? "bad_parameter" : "bad_input",
                        .position = source.position,
                        .node = value.literal() ? std::optional(value.node()->id()) : std::nullopt,
                        .value = value.id(),
                        .element = Element{source.position, value.id(), Pass::Forward,
                                           unravel(marked.front(), elements.sizes())},
                        .title = fmt::format("{} {} arrives with NaN", describeSource(source, value), value.name()),
                        .cause = fmt::format("It is NaN{}{} before any operator reads it.",
                                             wording::atElement(marked.front(), elements.sizes()), others),
                        .rows = isData ? rowsOf(value, nans) : std::vector<InputRows>(),
                        .evidence = {{"elements", std::ssize(marked)}}},
            .concern = trail.concern});
}

/// An Inf that the model supplies is meant to be there; the fault is in what made NaN of it.
void Origins::acceptInfinity(const Concern& concern)
{
    m_accepted.merge(concern.questions);
    for (const std::shared_ptr<const Sighting>& conversion : concern.conversions)
        report(conversion, concern);
}

void Origins::report(const std::shared_ptr<const Sighting>& sighting, const Concern& concern)
{
    report({{.position = sighting->visit.moment(), .node = sighting->visit.node->node->id()}, sighting, concern});
}

void Origins::report(Origin origin)
{
    m_answered.merge(origin.concern.questions);
    origin.concern.conversions.clear();
    const Finding& finding = origin.finding;
    const auto [entry, isFirst] = m_origins.try_emplace({finding.position.pass, finding.node, finding.value});
    Origin& known = entry->second;
    origin.concern.merge(known.concern);
    if (isFirst || finding.position < known.finding.position)
        known = std::move(origin);
    else
        known.concern = std::move(origin.concern);
}

void Origins::reportOverflow(const GradientSweep::Overflow& overflow)
{
    const Value& value = *m_program.slot(overflow.slot).value;
    const Dims marked = markedElements(m_debuggee.engine().device().download(overflow.mask));
    const DType dtype = std::get<Tensor>(m_passages.machineAt(overflow.position).gradient(overflow.slot)).dtype();
    report({.finding = {.mechanism = dtype == DType::Float16 ? "float16_gradient_overflow" : "gradient_sum",
                        .position = overflow.position,
                        .node = overflow.node->id(),
                        .element = Element{overflow.position, value.id(), Pass::Backward,
                                           unravel(marked.front(), overflow.mask.sizes())},
                        .title = fmt::format("Inf born in {}, {}", overflow.node->op(),
                                             wording::moment(placeOf(m_program.graph(), overflow.position))),
                        .cause = fmt::format(
                            "It adds a finite share to the gradient of {}{}, and the sum overflows {}.", value.name(),
                            wording::atElement(marked.front(), overflow.mask.sizes()), dtypeName(dtype)),
                        .evidence = {{"elements", std::ssize(marked)}}},
            .concern = overflow.concern});
}

/// The machine itself seeds the backward pass, and adds gradients where lists and blocks meet. Either can overflow.
void Origins::reportUnexplained()
{
    Origin origin{{.mechanism = "gradient_sum",
                   .position = m_debuggee.position(),
                   .title = "Inf born in a sum of gradients",
                   .cause = "Finite gradients add up to more than the type holds, or infinite ones cancel."}};
    bool isNeeded = false;
    for (std::size_t question = 0; question < m_questions.size(); ++question) {
        if (!m_answered.contains(question) && (m_questions[question].hasNan || !m_accepted.contains(question))) {
            origin.concern.questions.insert(question);
            isNeeded = true;
        }
    }
    if (!isNeeded)
        return;
    const double scale = m_debuggee.engine().options().lossScale;
    const bool isScaled = scale != 1 && m_debuggee.position().pass == Pass::Backward;
    const auto* loss = isScaled ? std::get_if<Tensor>(&m_debuggee.machine().value(m_program.loss())) : nullptr;
    if (loss && std::isinf(Tensor::full(loss->dtype(), {}, scale).item())) {
        origin.finding.mechanism = "loss_scale";
        origin.finding.title = "Inf born in the loss scale";
        origin.finding.cause =
            fmt::format("The backward pass starts from {}, which overflows {}, the type of the loss.", scale,
                        dtypeName(loss->dtype()));
    }
    report(std::move(origin));
}

} // namespace backstep
