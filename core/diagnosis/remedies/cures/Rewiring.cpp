#include "core/diagnosis/remedies/cures/Cures.h"

#include "core/diagnosis/remedies/formulas/Patch.h"
#include "core/ops/Operator.h"
#include "core/project/editing/Draft.h"
#include "core/project/editing/Surgery.h"

#include <fmt/format.h>

namespace backstep::cures {
namespace {

/// The rounding's own node, or the cast back to floats after one to integers.
const Node* endOfRounding(const Node& cut, const Ailment& ailment)
{
    if (definitionOf(cut).isStepwise && definitionOf(cut).isElementwise && cut.inputs().size() == 1)
        return &cut;
    if (cut.op() != "cast" || cut.output()->uses().size() != 1)
        return nullptr;
    const Node* reader = cut.output()->uses().front().user;
    return reader->op() == "cast" && ailment.floatTypeOf(*reader->output()) ? reader : nullptr;
}

/// Whether the value goes, through views alone, into one call of the source program and nowhere else.
bool hasOneReader(const Value& value)
{
    const std::vector<Use>& uses = value.uses();
    if (uses.empty())
        return false;
    const Node& first = *uses.front().user;
    if (uses.size() == 1 && definitionOf(first).kind == OperatorKind::View && first.outputs().size() == 1)
        return hasOneReader(*first.output());
    return std::ranges::all_of(uses, [&](const Use& use) {
        return use.user == &first || (first.provenance().line > 0 && use.user->provenance() == first.provenance());
    });
}

Value* beforeExpansion(Value* operand)
{
    return operand->node() && operand->node()->op() == "expand" ? operand->node()->input(0) : operand;
}

Dims withoutOnes(Dims sizes)
{
    sizes.erase(std::remove(sizes.begin(), sizes.end(), 1), sizes.end());
    return sizes;
}

} // namespace

std::optional<Proposal> passingStraightThrough(const Ailment& ailment)
{
    const Node* end = endOfRounding(ailment.blamed, ailment);
    if (!end)
        return std::nullopt;
    // This has the bits of the rounded value, and the slope of x.
    const formulas::Rewrite rewrite{"rounded",
                                    "rounded + (x - detach(x))",
                                    end->id(),
                                    {{"rounded", end->output()->id()}, {"x", ailment.blamed.input(0)->id()}}};
    return Proposal{Cure::Reconnection, formulas::rewriting("Pass the gradient straight through", {rewrite}),
                    formulas::patchFor(ailment.graph, rewrite, false)};
}

std::optional<Proposal> passingLogits(const Ailment& ailment)
{
    const std::string& op = ailment.blamed.op();
    if (op != "softmax" && op != "sigmoid")
        return std::nullopt;
    const auto siteAt = [&](const Node& node) -> std::optional<Site> {
        const std::vector<formulas::Rewrite> rewrites = formulas::findRewrites(node, op + "(x)", "x", ailment.types);
        if (rewrites.empty() || !hasOneReader(*node.output()) || &node != &ailment.blamed)
            return std::nullopt;
        return Site{rewrites.front(), false};
    };
    return atEveryCopy(Cure::Logits, fmt::format("Remove the {} before the loss", op), ailment, ailment.blamed, siteAt);
}

std::optional<Proposal> matchingShapes(const Ailment& ailment)
{
    // Some exporters expand both operands first.
    const Node* meeting = &ailment.blamed;
    if (meeting->op() == "expand" && !meeting->output()->uses().empty())
        meeting = meeting->output()->uses().front().user;
    if (meeting->inputs().size() != 2 || !definitionOf(*meeting).isElementwise)
        return std::nullopt;
    std::array<std::optional<Dims>, 2> sizes;
    for (const int side : {0, 1})
        sizes.at(side) = ailment.types[beforeExpansion(meeting->input(side))->id()].sizes();
    // Any other pair of shapes could be lined up in several ways.
    if (!sizes[0] || !sizes[1] || withoutOnes(*sizes[0]) != withoutOnes(*sizes[1]))
        return std::nullopt;
    const int longer = sizes[1]->size() > sizes[0]->size() ? 1 : 0;

    Edit edit{fmt::format("Reshape {} to {}", formatDims(*sizes.at(longer)), formatDims(*sizes.at(1 - longer))),
              [id = meeting->id(), longer](Draft& draft) {
                  Node& node = draft.node(id);
                  const std::array operands{node.input(longer), node.input(1 - longer)};
                  Value* other = beforeExpansion(operands[1]);
                  Value* reshaped =
                      insertNode(node, "reshape", {beforeExpansion(operands[0]), insertNode(node, "shape", {other})});
                  // A loss may read its operands in several nodes.
                  const auto isOfLoss = [&](const Node& user) {
                      return user.provenance() == node.provenance() && definitionOf(user).isElementwise;
                  };
                  redirect(*operands[0], *reshaped, isOfLoss);
                  if (other != operands[1])
                      redirect(*operands[1], *other, isOfLoss);
                  restoreOrder(*node.block());
                  for (const NodeId source : {operands[0]->node()->id(), operands[1]->node()->id()})
                      formulas::removeIfUnread(draft.graph(), source);
                  return createdNode(*reshaped->node());
              }};
    std::optional<Mend::Patch> patch;
    if (formulas::frameworkOf(*meeting) != formulas::Framework::Unknown)
        patch = {meeting->provenance().location(), "f(x, y)",
                 longer == 0 ? "f(x.reshape(y.shape), y)" : "f(x, y.reshape(x.shape))"};
    return Proposal{Cure::SameShape, std::move(edit), std::move(patch)};
}

} // namespace backstep::cures
