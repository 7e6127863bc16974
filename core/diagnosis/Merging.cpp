#include "core/diagnosis/Merging.h"

#include <set>

namespace backstep {
namespace {

/// The model's input or parameter at which the chain of causes ends, if it ends at one.
std::optional<ValueId> rootInputOf(const Finding& finding)
{
    return finding.because.empty() || finding.because.back().node ? std::nullopt : finding.because.back().value;
}

/// The node and the value at which its causes end, where that is known.
std::optional<std::pair<std::optional<NodeId>, std::optional<ValueId>>> rootOf(const Finding& finding)
{
    if (finding.kind == Finding::Kind::Precision)
        return {{finding.node, std::nullopt}};
    if (finding.because.empty())
        return {};
    const Cause& last = finding.because.back();
    return {{last.node, last.node ? std::nullopt : last.value}};
}

/// As when two operators divide by the same 0.
bool haveSameRoot(const Finding& first, const Finding& second)
{
    return rootOf(first) && rootOf(first) == rootOf(second);
}

/// A value that grows on every trip overflows in both passes, and its gradient explodes.
bool followsFromGrowth(const Finding& first, const Finding& second)
{
    const auto outermost = [](const Finding& finding) { return finding.position.levels.front().index; };
    return !first.because.empty() && first.because.back().mechanism == "growth" &&
           (second.kind == Finding::Kind::Exploding || second.mechanism.ends_with("overflow")) &&
           outermost(first) == outermost(second);
}

/// One line of source fails in one way in several places: in each layer, or in each copy of an unrolled loop.
bool areCopies(const Graph& graph, const Finding& first, const Finding& second)
{
    if (!first.node || !second.node || first.mechanism != second.mechanism ||
        first.position.pass != second.position.pass)
        return false;
    const Node& one = *graph.node(*first.node);
    const Node& other = *graph.node(*second.node);
    const bool startElsewhere = rootInputOf(first) && rootInputOf(second) &&
                                rootInputOf(first) != rootInputOf(second) &&
                                !graph.value(*rootInputOf(first))->isParameter();
    return one.op() == other.op() && one.provenance().line > 0 &&
           one.provenance().location() == other.provenance().location() && !startElsewhere;
}

void absorb(Finding& finding, Finding other)
{
    const std::set<std::string> known(finding.reaches.begin(), finding.reaches.end());
    std::ranges::copy_if(other.reaches, std::back_inserter(finding.reaches),
                         [&](const std::string& name) { return !known.contains(name); });
    std::vector<Finding> nested = std::exchange(other.merged, {});
    finding.merged.push_back(std::move(other));
    std::ranges::move(nested, std::back_inserter(finding.merged));
}

} // namespace

void addGrouped(std::vector<Finding>& findings, std::vector<Finding> found,
                const std::function<bool(const Finding& first, const Finding& other)>& haveSameCause)
{
    const std::ptrdiff_t first = std::ssize(findings);
    for (Finding& finding : found) {
        const auto same = std::find_if(findings.begin() + first, findings.end(),
                                       [&](const Finding& earlier) { return haveSameCause(earlier, finding); });
        if (same == findings.end())
            findings.push_back(std::move(finding));
        else
            absorb(*same, std::move(finding));
    }
}

void mergeCopies(const Graph& graph, std::vector<Finding>& findings)
{
    addGrouped(findings, std::exchange(findings, {}), [&](const Finding& first, const Finding& other) {
        return first.kind == other.kind &&
               (areCopies(graph, first, other) || (first.node == other.node && haveSameRoot(first, other)));
    });
}

void mergeByCause(std::vector<Finding>& findings)
{
    // Lost precision is found late, but is the cause of a spike that has the same root.
    for (auto finding = findings.begin(); finding != findings.end(); ++finding) {
        const auto effect = std::find_if(findings.begin(), finding, [&](const Finding& earlier) {
            return finding->kind < earlier.kind && haveSameRoot(earlier, *finding);
        });
        if (effect != finding)
            std::iter_swap(effect, finding);
    }
    addGrouped(findings, std::exchange(findings, {}), [&](const Finding& first, const Finding& other) {
        return haveSameRoot(first, other) || followsFromGrowth(first, other);
    });
}

} // namespace backstep
