#include "core/diagnosis/remedies/formulas/Patch.h"

#include "core/base/Ascii.h"
#include "core/debug/report/SourceLines.h"
#include "core/diagnosis/remedies/formulas/PythonReader.h"
#include "core/ir/DebugInfo.h"

#include <fmt/args.h>
#include <fmt/format.h>

#include <cmath>
#include <sstream>

namespace backstep::formulas {
namespace {

using Spellings = std::map<std::string, std::string>;

bool holdsText(std::string_view text, std::string_view part)
{
    return text.find(part) != std::string_view::npos;
}

std::string_view sourceFileOf(const Node& node)
{
    const auto source = node.graph()->sources().find(node.provenance().file);
    return source == node.graph()->sources().end() ? std::string_view() : source->second;
}

std::string_view spellingOf(const Function& function, Framework framework)
{
    return framework == Framework::Jax ? function.jax : function.torch;
}

/// Whether an expression has an operator outside all brackets.
bool hasBareOperator(std::string_view expression)
{
    int depth = 0;
    return std::ranges::any_of(tokensOf(expression), [&](std::string_view token) {
        depth += static_cast<int>(holdsText("([", token)) - static_cast<int>(holdsText(")]", token));
        return depth == 0 && !isIdentifierCharacter(token.back()) && !holdsText(".)]", token);
    });
}

std::string_view lastTokenOf(std::string_view line)
{
    const std::vector<std::string_view> tokens = tokensOf(line);
    return tokens.empty() ? std::string_view() : tokens.back();
}

/// `expression`, in brackets if it needs them between `before` and `after`.
std::string fitted(std::string_view before, const std::string& expression, std::string_view after)
{
    const std::string_view opener = lastTokenOf(before);
    const std::size_t next = after.find_first_not_of(' ');
    const bool isOpened = opener.empty() || opener == "return" || opener == "=" || holdsText("(,", opener);
    const bool isClosed = next == std::string_view::npos || holdsText("),#", after.substr(next, 1));
    return (isOpened && isClosed) || !hasBareOperator(expression) ? expression : "(" + expression + ")";
}

class PythonWriter {
public:
    PythonWriter(Framework framework, const std::optional<Axes>& axes)
        : m_framework(framework), m_axes(axes.value_or(Axes()))
    {
    }

    /// A variable that `spellings` lacks keeps its name.
    std::string write(const Formula& formula, const Spellings& spellings = {}) const
    {
        if (formula.number && std::isinf(*formula.number))
            return fmt::format("{}{}.inf", *formula.number < 0 ? "-" : "", isJax() ? "jnp" : "torch");
        if (formula.function.empty())
            return spellings.contains(formula.text) ? spellings.at(formula.text) : formula.text;
        const Function& function = *findFunction(formula.function);
        const std::string_view spelling = spellingOf(function, m_framework);
        fmt::dynamic_format_arg_store<fmt::format_context> arguments;
        for (std::size_t position = 0; position < formula.operands.size(); ++position) {
            const std::size_t slot = spelling.find(fmt::format("{{{}}}", position));
            const std::string operand = write(formula.operands[position], spellings);
            arguments.push_back(formula.operands[position].number
                                    ? operand
                                    : fitted(spelling.substr(0, slot), operand, spelling.substr(slot + 3)));
        }
        const bool keeps = m_axes.areKept || function.along == Function::Along::KeptAxes;
        const std::string axes = fmt::format("{}", fmt::join(m_axes.axes, ", "));
        arguments.push_back(fmt::arg("axes", m_axes.axes.size() == 1 ? axes : "(" + axes + ")"));
        arguments.push_back(fmt::arg("keep", std::string(!keeps    ? ""
                                                         : isJax() ? ", keepdims=True"
                                                                   : ", keepdim=True")));
        return fmt::vformat(spelling, arguments);
    }

private:
    bool isJax() const { return m_framework == Framework::Jax; }

    Framework m_framework;
    Axes m_axes;
};

void countVariables(const Formula& formula, std::map<std::string, int>& counts)
{
    if (formula.isVariable())
        ++counts[formula.text];
    for (const Formula& operand : formula.operands)
        countVariables(operand, counts);
}

/// Where the pattern stands in a line. `mask` is the condition of the nearest `where` that selects its result.
struct Occurrence {
    const Formula* formula = nullptr;
    Match match;
    const Formula* mask = nullptr;
};

void findOccurrences(const Formula& pattern, const Formula& formula, const Formula* mask,
                     std::vector<Occurrence>& found)
{
    for (Match& match : matchesOf(pattern, formula))
        found.push_back({&formula, std::move(match), mask});
    const bool selects = formula.function == "where" && formula.operands.size() == 3;
    for (const Formula& operand : formula.operands)
        findOccurrences(pattern, operand, selects ? &formula.operands.front() : mask, found);
}

/// Whether another statement may be put before the line. Inside a call, a keyword looks like an assignment.
bool startsStatement(const Node& node, const Statement& statement)
{
    std::string_view last;
    for (int line = node.provenance().line - 1; line > 0 && last.empty(); --line)
        last = lastTokenOf(textOfLine(*node.graph(), node.provenance().file, line));
    return statement.assignsOrReturns && last != "(" && last != "," && last != "\\";
}

/// Whether the file binds the module's name. TorchScript keeps only functions, where a use of it shows that.
bool knowsModule(const Node& node, std::string_view module)
{
    std::istringstream lines{std::string(sourceFileOf(node))};
    for (std::string line; std::getline(lines, line);) {
        const std::vector<std::string_view> tokens = tokensOf(line);
        const auto name = std::ranges::find(tokens, module);
        if (name == tokens.end() || (name != tokens.begin() && name[-1] == "."))
            continue;
        const bool isImport = tokens.front() == "import" || tokens.front() == "from";
        if (name + 1 == tokens.end() ? isImport : !isImport && name[1] == ".")
            return true;
    }
    return false;
}

bool knowsModulesOf(const Node& node, std::string_view expression)
{
    return std::ranges::all_of(std::to_array<std::string_view>({"torch", "jax", "jnp"}), [&](std::string_view module) {
        return !holdsText(expression, module) || knowsModule(node, module);
    });
}

std::string unusedName(std::string_view file)
{
    std::string name = "operand";
    for (int number = 2; holdsText(file, name); ++number)
        name = fmt::format("operand{}", number);
    return name;
}

std::optional<std::string> rewrittenLine(const Node& root, const Rewrite& rewrite, const PythonWriter& writer)
{
    const std::string_view line = sourceLineOf(root);
    const std::optional<Statement> statement = readStatement(line);
    std::vector<Occurrence> found;
    if (statement)
        findOccurrences(readFormula(rewrite.pattern), statement->expressions, nullptr, found);
    if (found.size() != 1)
        return std::nullopt;
    Occurrence& occurrence = found.front();
    occurrence.match.variables.try_emplace("mask", occurrence.mask);

    const Formula replacement = readFormula(rewrite.replacement);
    std::map<std::string, int> counts;
    countVariables(replacement, counts);
    Spellings spellings;
    std::string preamble;
    for (const auto& [name, count] : counts) {
        const Formula* bound = occurrence.match.variables[name];
        if (!bound)
            return std::nullopt;
        spellings[name] = bound->text;
        // A call may draw random numbers or change something, so it is never made twice.
        if ((count == 1 && name != "mask") || !holdsText(bound->text, "("))
            continue;
        if (name == "mask" || !preamble.empty() || !startsStatement(root, *statement))
            return std::nullopt;
        spellings[name] = unusedName(sourceFileOf(root));
        preamble = fmt::format("{} = {}\n", spellings[name], bound->text);
    }
    if (!knowsModulesOf(root, writer.write(replacement)))
        return std::nullopt;
    const std::string_view before = line.substr(0, occurrence.formula->offset);
    const std::string_view after = line.substr(before.size() + occurrence.formula->text.size());
    return fmt::format("{}{}{}{}", preamble, before, fitted(before, writer.write(replacement, spellings), after),
                       after);
}

bool isSpelt(const Formula& formula, Framework framework)
{
    return formula.function.empty() ||
           (!spellingOf(*findFunction(formula.function), framework).empty() &&
            std::ranges::all_of(formula.operands, [&](const Formula& operand) { return isSpelt(operand, framework); }));
}

} // namespace

Framework frameworkOf(const Node& node)
{
    if (node.provenance().line < 1)
        return Framework::Unknown;
    if (node.provenance().sourceOp.starts_with("aten"))
        return Framework::PyTorch;
    if (knowsModule(node, "jax") || knowsModule(node, "jnp"))
        return Framework::Jax;
    return knowsModule(node, "torch") ? Framework::PyTorch : Framework::Unknown;
}

bool canBeWritten(const Rewrite& rewrite, Framework framework)
{
    return isSpelt(readFormula(rewrite.pattern), framework) && isSpelt(readFormula(rewrite.replacement), framework);
}

std::optional<Mend::Patch> patchFor(const Graph& graph, const Rewrite& rewrite, bool coversLine)
{
    const Node& root = *graph.node(rewrite.root);
    const Framework framework = frameworkOf(root);
    if (framework == Framework::Unknown)
        return std::nullopt;
    const PythonWriter writer(framework, rewrite.axes);
    const std::string location = root.provenance().location();
    if (std::optional<std::string> line = coversLine ? rewrittenLine(root, rewrite, writer) : std::nullopt)
        return Mend::Patch{location, std::string(sourceLineOf(root)), std::move(*line), true};
    return Mend::Patch{location, writer.write(readFormula(rewrite.pattern)),
                       writer.write(readFormula(rewrite.replacement))};
}

} // namespace backstep::formulas
