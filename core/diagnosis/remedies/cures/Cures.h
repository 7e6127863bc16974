#pragma once

#include "core/diagnosis/remedies/cures/Proposal.h"
#include "core/diagnosis/remedies/formulas/Rewrite.h"

/// Where `proposalsFor` gets its edits.
namespace backstep::cures {

/// From the table of forms.
std::vector<Proposal> byForm(Cure cure, const Ailment& ailment);
std::optional<Proposal> maskingOperand(const Ailment& ailment);
std::vector<Proposal> widening(const Ailment& ailment);
std::optional<Proposal> passingStraightThrough(const Ailment& ailment);
std::optional<Proposal> passingLogits(const Ailment& ailment);
std::optional<Proposal> matchingShapes(const Ailment& ailment);

/// What a cure found at one node.
struct Site {
    formulas::Rewrite rewrite;
    /// Whether the text of a line, if it holds the pattern, shows all that the rewrite depends on.
    bool isPlainInText = true;
};

/// Rewrites `root` and its copies, wherever `siteAt` finds a site. Nothing if it finds none at `root`.
std::optional<Proposal> atEveryCopy(Cure cure, std::string label, const Ailment& ailment, const Node& root,
                                    const std::function<std::optional<Site>(const Node&)>& siteAt);

} // namespace backstep::cures
