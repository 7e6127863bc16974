#include "core/diagnosis/remedies/cures/Cures.h"

#include "core/ops/Operator.h"

#include <fmt/format.h>

namespace backstep::cures {
namespace {

/// The flags by which all of a node's result is selected, element for element.
struct Selection {
    const Value* flags = nullptr;
    bool keepsWhereTrue = true;
    /// It is the condition of a `where` that the node's own line calls.
    bool isInLine = false;
};

/// Those that a factor of 0 and 1 was made from.
const Value* flagsBehind(const Value& factor, ArrayRef<Type> types)
{
    if (types[factor.id()].dtype == DType::Bool)
        return &factor;
    const bool isCast = factor.node()->op() == "cast" || factor.node()->op() == "cast_like";
    return isCast ? flagsBehind(*factor.node()->input(0), types) : nullptr;
}

std::optional<Selection> selectionAfter(const Node& node, ArrayRef<Type> types)
{
    for (const Node* current = &node; current->outputs().size() == 1 && current->output()->uses().size() == 1;) {
        const auto [user, position] = current->output()->uses().front();
        if (user->block() != node.block() || !definitionOf(*user).isElementwise)
            break;
        if (user->op() == "where") {
            const Provenance& provenance = user->provenance();
            const bool isInLine = provenance.location() == node.provenance().location() &&
                                  provenance.sourceOp.find("masked") == std::string::npos;
            return position == 0 ? std::nullopt : std::optional(Selection{user->input(0), position == 1, isInLine});
        }
        if (const Value* flags = user->op() == "mul" ? flagsBehind(*user->input(1 - position), types) : nullptr)
            return Selection{flags};
        current = user;
    }
    return std::nullopt;
}

/// Formulas for the node, with {} for the operand that its domain concerns.
std::vector<std::string> shapesOfCall(const Node& node)
{
    switch (definitionOf(node).domain) {
    case Domain::Any:
    case Domain::Scores: return {};
    case Domain::Divisor: return {"1 / {}", "a / {}"};
    case Domain::PowerBase: return {"{} ** p"};
    default: return {node.op() + "({})"};
    }
}

/// A number well inside the domain.
int harmlessOperand(Domain domain)
{
    if (domain == Domain::AboveMinusOne || domain == Domain::InsideUnit || domain == Domain::Exponent)
        return 0;
    return domain == Domain::AboveOne ? 2 : 1;
}

std::optional<Site> siteOfMask(const Node& node, ArrayRef<Type> types)
{
    const std::optional<Selection> selection = selectionAfter(node, types);
    if (!selection)
        return std::nullopt;
    const int harmless = harmlessOperand(definitionOf(node).domain);
    // A patch takes "mask" for the condition of the line's own `where`, so any other flags go by another name.
    const std::string name = selection->isInLine ? "mask" : "flags";
    const std::string masked = selection->keepsWhereTrue ? fmt::format("where({}, x, {})", name, harmless)
                                                         : fmt::format("where({}, {}, x)", name, harmless);
    for (const std::string& shape : shapesOfCall(node)) {
        std::vector<formulas::Rewrite> rewrites = formulas::findRewrites(
            node, fmt::format(fmt::runtime(shape), "x"), fmt::format(fmt::runtime(shape), masked), types);
        if (rewrites.empty())
            continue;
        rewrites.front().variables[name] = selection->flags->id();
        return Site{std::move(rewrites.front()), false};
    }
    return std::nullopt;
}

} // namespace

std::optional<Proposal> maskingOperand(const Ailment& ailment)
{
    return atEveryCopy(Cure::Mask, fmt::format("Mask the operand of {} too", ailment.blamed.op()), ailment,
                       ailment.blamed, [&](const Node& node) { return siteOfMask(node, ailment.types); });
}

} // namespace backstep::cures
