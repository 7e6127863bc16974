#include "core/debug/report/SourceLines.h"
#include "core/diagnosis/report/Verdict.h"
#include "core/formats/arrays/GivenValue.h"

#include <fmt/format.h>

#include <span>
#include <sstream>

namespace backstep {
namespace {

constexpr std::size_t mostFindingsInFull = 3;
constexpr std::size_t mostNotesInFull = 2;
constexpr std::size_t mostHeadlines = 5;
constexpr std::size_t mostNamesListed = 3;
constexpr std::size_t mostRowsListed = 8;

/// "a, b and c", or "a, b and 7 more"
std::string inProse(std::vector<std::string> items, std::size_t most = std::numeric_limits<std::size_t>::max() - 1)
{
    if (items.size() > most + 1) {
        items[most] = fmt::format("{} more", items.size() - most);
        items.resize(most + 1);
    }
    if (items.size() < 2)
        return items.empty() ? "" : items.front();
    return fmt::format("{} and {}", fmt::join(std::span(items).first(items.size() - 1), ", "), items.back());
}

std::string kindInWords(Finding::Kind kind)
{
    switch (kind) {
    case Finding::Kind::NonFinite: return "NaN or Inf";
    case Finding::Kind::Failure: return "exceptions";
    case Finding::Kind::Runaway: return "endless loops";
    case Finding::Kind::Leak: return "leaks between positions";
    case Finding::Kind::Precision: return "lost precision";
    case Finding::Kind::Broadcast: return "broadcasts in the loss";
    case Finding::Kind::DoubleActivation: return "double activations";
    case Finding::Kind::Spike: return "spikes";
    case Finding::Kind::Exploding: return "exploding gradients";
    case Finding::Kind::ZeroGradient: return "zero gradients";
    case Finding::Kind::Vanishing: return "vanishing gradients";
    case Finding::Kind::Disconnected: return "cut-off parameters";
    case Finding::Kind::NotReproduced: break;
    }
    return "a replay that differs";
}

std::vector<std::string> checksWithReason(const Diagnosis& diagnosis, std::string_view whyNot)
{
    std::vector<std::string> kinds;
    for (const Diagnosis::Check& check : diagnosis.checks) {
        if (check.whyNot == whyNot)
            kinds.push_back(kindInWords(check.kind));
    }
    return kinds;
}

std::string describeBlamed(const Node& node)
{
    const Provenance& provenance = node.provenance();
    const std::string& op = provenance.sourceOp.empty() ? node.op() : provenance.sourceOp;
    std::string text = node.name() == op ? op : fmt::format("{} ({})", node.name(), op);
    if (!provenance.modulePath.empty())
        text += " in " + provenance.modulePath;
    if (!provenance.location().empty())
        text += " at " + provenance.location();
    return text;
}

void addDetail(StyledText& text, std::string_view label, const std::string& detail, TextStyle style = TextStyle::Plain)
{
    if (!detail.empty())
        text.add(fmt::format("  {:<9}", label), TextStyle::Muted).add(detail + "\n", style);
}

void addMend(StyledText& text, const Mend& mend)
{
    addDetail(text, "tried", fmt::format("{}. {}", mend.edit.label, mend.outcome));
    if (!mend.patch)
        return;
    addDetail(text, "change", mend.patch->location + (mend.patch->isWholeLine ? "" : ", where it computes this"));
    addDetail(text, "", "- " + mend.patch->before, TextStyle::Muted);
    std::istringstream lines(mend.patch->after);
    for (std::string line; std::getline(lines, line);)
        addDetail(text, "", "+ " + line, TextStyle::Name);
}

StyledText headline(const Finding& finding, bool isNote)
{
    return StyledText()
        .add(fmt::format("{}: ", isNote ? "note" : kindName(finding.kind)),
             isNote ? TextStyle::Muted : TextStyle::Problem)
        .add(finding.title, TextStyle::Heading)
        .add("\n");
}

StyledText describeFinding(const Graph& graph, const Finding& finding, bool isNote)
{
    StyledText text = headline(finding, isNote);
    if (const Node* node = finding.node ? graph.node(*finding.node) : nullptr) {
        addDetail(text, "node", describeBlamed(*node));
        addDetail(text, "source", std::string(sourceLineOf(*node)));
    }
    addDetail(text, "cause", finding.cause);
    for (const Cause& cause : finding.because)
        addDetail(text, "because", describeCause(graph, cause));
    addDetail(text, "from", describeRows(finding.rows));
    addDetail(text, "reaches", describeReach(finding.reaches));
    addDetail(text, "also", describeMerged(graph, finding));
    addDetail(text, "try", finding.remedy);
    if (finding.mend)
        addMend(text, *finding.mend);
    return text;
}

void addParagraph(StyledText& text, const StyledText& paragraph)
{
    if (!paragraph.spans.empty())
        text.add(text.spans.empty() ? "" : "\n").add(paragraph);
}

/// The first few in full, and then headlines.
void addFindings(StyledText& text, const Graph& graph, const std::vector<Finding>& findings, bool areNotes)
{
    const std::size_t inFull = areNotes ? mostNotesInFull : mostFindingsInFull;
    StyledText rest;
    for (std::size_t index = 0; index < std::min(findings.size(), inFull + mostHeadlines); ++index) {
        if (index < inFull)
            addParagraph(text, describeFinding(graph, findings[index], areNotes));
        else
            rest.add(headline(findings[index], areNotes));
    }
    if (findings.size() > inFull)
        rest.add(fmt::format("--json has all {} {} in full.\n", findings.size(), areNotes ? "notes" : "findings"),
                 TextStyle::Muted);
    addParagraph(text, rest);
}

} // namespace

std::string describeOutcome(const Diagnosis& diagnosis)
{
    if (diagnosis.wasInterrupted)
        return diagnosis.findings.empty() ? "Interrupted before anything was found."
                                          : "Interrupted, so there may be more to find.";
    if (!diagnosis.findings.empty())
        return {};
    const bool departs = std::ranges::count(diagnosis.notes, Finding::Kind::NotReproduced, &Finding::kind) > 0;
    return departs ? "No faults found in the replay, but it differs from the recorded step." : "No faults found.";
}

std::string describeChecksMade(const Diagnosis& diagnosis)
{
    return inProse(checksWithReason(diagnosis, ""));
}

std::vector<std::string> describeChecksSkipped(const Diagnosis& diagnosis)
{
    std::vector<std::string> lines;
    for (const Diagnosis::Check& check : diagnosis.checks) {
        const std::string line =
            fmt::format("{}: {}", inProse(checksWithReason(diagnosis, check.whyNot)), check.whyNot);
        if (!check.whyNot.empty() && std::ranges::count(lines, line) == 0)
            lines.push_back(line);
    }
    return lines;
}

std::string describeMadeUpInputs(const std::vector<std::string>& names)
{
    if (names.empty())
        return {};
    return fmt::format("This is for made-up inputs: {} {} random, and your own data may behave otherwise.",
                       listNames(names), names.size() == 1 ? "is" : "are");
}

std::string describeCause(const Graph& graph, const Cause& cause)
{
    const std::string location = cause.node ? graph.node(*cause.node)->provenance().location() : "";
    return location.empty() ? cause.text : fmt::format("{} ({})", cause.text, location);
}

std::string describeRows(const std::vector<InputRows>& rows)
{
    const auto listOf = [](DimsRef indices) {
        std::vector<std::string> numbers;
        for (const std::int64_t row : indices)
            numbers.push_back(std::to_string(row));
        return fmt::format("{} {}", numbers.size() == 1 ? "row" : "rows", inProse(numbers, mostRowsListed));
    };
    std::vector<std::string> parts;
    for (const InputRows& part : rows) {
        parts.push_back(fmt::format("{} of {}", listOf(part.rows), part.input));
        if (part.axis != 0)
            parts.back() += fmt::format(" along axis {}", part.axis);
        if (!part.dataRows.empty())
            parts.back() += fmt::format(" ({} of the data)", listOf(part.dataRows));
    }
    return fmt::format("{}", fmt::join(parts, "; "));
}

std::string describeReach(const std::vector<std::string>& reaches)
{
    constexpr std::string_view gradientPrefix = "grad ";
    std::vector<std::string> outputs;
    std::vector<std::string> gradients;
    for (const std::string& name : reaches) {
        if (name.starts_with(gradientPrefix))
            gradients.push_back(name.substr(gradientPrefix.size()));
        else
            outputs.push_back(name);
    }
    if (gradients.empty())
        return inProse(outputs, mostNamesListed);
    return fmt::format("{}{}the gradient{} of {}", inProse(outputs, mostNamesListed), outputs.empty() ? "" : ", and ",
                       gradients.size() == 1 ? "" : "s", inProse(gradients, mostNamesListed));
}

std::string describeMerged(const Graph& graph, const Finding& finding)
{
    std::vector<std::string> names;
    for (const Finding& other : finding.merged) {
        const Node* node = other.node ? graph.node(*other.node) : nullptr;
        if (other.value && other.value != finding.value)
            names.push_back(graph.value(*other.value)->name());
        else if (node && other.node != finding.node)
            names.push_back(node->provenance().modulePath.empty()
                                ? node->name()
                                : fmt::format("{} in {}", node->name(), node->provenance().modulePath));
    }
    return names.empty() ? "" : inProse(names, mostNamesListed) + ", for the same cause";
}

StyledText toText(const Graph& graph, const Finding& finding)
{
    return describeFinding(graph, finding, false);
}

StyledText toText(const Graph& graph, const Diagnosis& diagnosis)
{
    StyledText text;
    addFindings(text, graph, diagnosis.findings, false);
    if (const std::string outcome = describeOutcome(diagnosis); !outcome.empty()) {
        addParagraph(text, StyledText().add(outcome + "\n"));
        addDetail(text, "checked", describeChecksMade(diagnosis), TextStyle::Muted);
        for (const std::string& line : describeChecksSkipped(diagnosis))
            addDetail(text, "skipped", line, TextStyle::Muted);
    }
    addFindings(text, graph, diagnosis.notes, true);
    if (!diagnosis.madeUpInputs.empty())
        addParagraph(text, StyledText().add(describeMadeUpInputs(diagnosis.madeUpInputs) + "\n", TextStyle::Heading));
    return text;
}

} // namespace backstep
