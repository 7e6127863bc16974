#include "core/diagnosis/remedies/cures/Proposal.h"

#include "core/diagnosis/remedies/cures/Cures.h"
#include "core/diagnosis/remedies/formulas/Patch.h"

#include <set>

namespace backstep {
namespace {

bool isOnSameLine(const Node& one, const Node& other)
{
    return one.provenance().line == other.provenance().line && one.provenance().file == other.provenance().file;
}

/// Whether one run of their line makes two of the nodes. The text then shows only one, if it holds the pattern once.
bool areMadeTogether(const Node& root, const std::set<NodeId>& nodes)
{
    int made = 0;
    for (const Node* node : root.block()->nodes()) {
        made = isOnSameLine(*node, root) ? made + static_cast<int>(nodes.contains(node->id())) : 0;
        if (made > 1)
            return true;
    }
    return false;
}

} // namespace

std::optional<DType> Ailment::floatTypeOf(const Value& value) const
{
    const std::optional<DType> dtype = value.node() ? types[value.id()].dtype : std::nullopt;
    return dtype && isFloat(*dtype) ? dtype : std::nullopt;
}

std::vector<const Node*> Ailment::copiesOf(const Node& node) const
{
    const auto isCopy = [&](const Node& other) {
        if (node.provenance().line < 1)
            return &node == &blamed && std::ranges::count(findings, other.id(), &Finding::node) > 0;
        return isOnSameLine(node, other) && node.provenance().sourceOp == other.provenance().sourceOp;
    };
    std::vector<const Node*> copies{&node};
    forEachNode(*graph.root(), [&](const Node& other) {
        if (&other != &node && other.op() == node.op() && isCopy(other))
            copies.push_back(&other);
    });
    return copies;
}

std::optional<Proposal> cures::atEveryCopy(Cure cure, std::string label, const Ailment& ailment, const Node& root,
                                           const std::function<std::optional<Site>(const Node&)>& siteAt)
{
    const std::optional<Site> first = siteAt(root);
    if (!first || !formulas::canBeWritten(first->rewrite, formulas::frameworkOf(root)))
        return std::nullopt;
    std::vector<formulas::Rewrite> rewrites;
    std::set<NodeId> roots;
    bool coversLine = true;
    for (const Node* copy : ailment.copiesOf(root)) {
        std::optional<Site> site = siteAt(*copy);
        if (!site) {
            coversLine = coversLine && first->isPlainInText;
            continue;
        }
        coversLine = coversLine && site->rewrite.replacement == first->rewrite.replacement &&
                     site->rewrite.axes == first->rewrite.axes;
        roots.insert(copy->id());
        rewrites.push_back(std::move(site->rewrite));
    }
    return Proposal{cure, formulas::rewriting(std::move(label), std::move(rewrites)),
                    formulas::patchFor(ailment.graph, first->rewrite, coversLine && !areMadeTogether(root, roots))};
}

std::vector<Proposal> proposalsFor(Cure cure, const Ailment& ailment)
{
    if (cure == Cure::WiderType)
        return cures::widening(ailment);
    std::optional<Proposal> special;
    switch (cure) {
    case Cure::Mask: special = cures::maskingOperand(ailment); break;
    case Cure::Reconnection: special = cures::passingStraightThrough(ailment); break;
    case Cure::Logits: special = cures::passingLogits(ailment); break;
    case Cure::SameShape: special = cures::matchingShapes(ailment); break;
    default: break;
    }
    return special ? std::vector{std::move(*special)} : cures::byForm(cure, ailment);
}

} // namespace backstep
