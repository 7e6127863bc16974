#include "core/project/floats/Casts.h"

#include "core/debug/report/SourceLines.h"

#include <cctype>
#include <set>

namespace backstep {
namespace {

bool isCast(const Node& node)
{
    return node.op() == "cast" || node.op() == "cast_like";
}

bool liesInModuleOf(const Node& node, const Node& other)
{
    return (node.provenance().modulePath + '.').starts_with(other.provenance().modulePath + '.') ||
           other.provenance().modulePath.empty();
}

/// The first cast of something that was computed from `upcast`. Nodes are numbered in the order of the program.
std::optional<NodeId> firstCastBack(const Node& upcast)
{
    std::set<NodeId> ahead;
    const auto addReadersOf = [&](const Node& node) {
        for (const Value* output : node.outputs()) {
            for (const Use& use : output->uses()) {
                const bool castsAgain = isCast(*use.user) && (&node == &upcast || use.position > 0);
                if (!castsAgain && use.user->id() > node.id() && liesInModuleOf(*use.user, upcast))
                    ahead.insert(use.user->id());
            }
        }
    };
    for (addReadersOf(upcast); !ahead.empty(); ahead.erase(ahead.begin())) {
        const Node* node = upcast.graph()->node(*ahead.begin());
        if (node && isCast(*node) && wordingOf(*node) != CastWording::NamesType)
            return node->id();
        if (node)
            addReadersOf(*node);
    }
    return std::nullopt;
}

std::vector<std::string_view> identifiersIn(std::string_view line)
{
    std::vector<std::string_view> words;
    std::size_t start = 0;
    for (std::size_t end = 0; end <= line.size(); ++end) {
        if (end < line.size() && (std::isalnum(static_cast<unsigned char>(line[end])) != 0 || line[end] == '_'))
            continue;
        if (end > start)
            words.push_back(line.substr(start, end - start));
        start = end + 1;
    }
    return words;
}

/// Whether the line of `user` has the variable that the line of `cast` assigns, as in `wide = x.float()`.
bool namesResultOf(const Node& user, const Node& cast)
{
    const std::string_view line = sourceLineOf(cast);
    const bool assignsCast = line.ends_with(".float()") || line.ends_with("float32)") || line.ends_with("float)");
    const std::vector<std::string_view> assigned = identifiersIn(line.substr(0, line.find('=')));
    return assignsCast && assigned.size() == 1 &&
           std::ranges::count(identifiersIn(sourceLineOf(user)), assigned.front()) > 0;
}

} // namespace

CastWording wordingOf(const Node& cast)
{
    std::string_view line = sourceLineOf(cast);
    line = line.substr(0, line.find('#'));
    const auto has = [&](std::string_view word) { return line.find(word) != std::string_view::npos; };
    const bool namesType = has("float") || has("double");
    const bool copiesType = has(".dtype") || has("dtype)") || has("dtype,") || has("type_as");
    if (namesType != copiesType)
        return namesType ? CastWording::NamesType : CastWording::CopiesType;
    return !namesType && has("device") ? CastWording::MovesOnly : CastWording::Unclear;
}

bool isFactoryOfFixedType(const Node& node)
{
    constexpr std::string_view prefix = "aten::";
    const std::string& spelling = node.provenance().sourceOp;
    const std::string_view line = sourceLineOf(node);
    if (!spelling.starts_with(prefix) || spelling.ends_with("_like") ||
        line.find("torch." + spelling.substr(prefix.size()) + '(') == std::string_view::npos)
        return false;
    // A dtype may follow on the next line, or be among `**factory_kwargs`.
    if (std::ranges::count(line, '(') != std::ranges::count(line, ')') || line.find(", **") != std::string_view::npos)
        return false;
    return line.find("dtype") == std::string_view::npos || wordingOf(node) == CastWording::NamesType;
}

std::vector<Use> usesMeantForOperand(const Node& upcast)
{
    const std::optional<NodeId> castBack = firstCastBack(upcast);
    std::vector<Use> uses = upcast.output()->uses();
    std::erase_if(uses, [&](const Use& use) {
        const Node& user = *use.user;
        if (&user == user.block()->returnNode())
            return true;
        if (!liesInModuleOf(user, upcast))
            return false;
        if (isCast(user))
            return user.op() == "cast_like" && use.position == 0;
        return !castBack || user.id() < *castBack || namesResultOf(user, upcast);
    });
    return uses;
}

} // namespace backstep
