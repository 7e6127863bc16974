#include "core/debug/language/Functions.h"
#include "core/prompt/Commands.h"

namespace backstep {
namespace {

using Words = std::vector<std::string>;

template <typename Table>
Words namesOfRows(const Table& table)
{
    Words words;
    for (const auto& row : table)
        words.emplace_back(row.name);
    return words;
}

Words operatorsIn(const Graph& graph)
{
    Words words;
    forEachNode(*graph.root(), [&](const Node& node) { words.push_back(node.op()); });
    return words;
}

/// Where the last word begins: at an open quote, or after what no unquoted name contains.
std::size_t startOfLastWord(std::string_view line)
{
    std::size_t start = 0;
    char quote = 0;
    for (std::size_t i = 0; i < line.size(); ++i) {
        const char character = line[i];
        if (quote != 0)
            quote = character == quote ? '\0' : quote;
        else if (character == '"' || character == '\'')
            quote = character;
        else if (std::string_view(" \t()[],=<>!+*%&|-").find(character) != std::string_view::npos)
            start = i + 1;
    }
    return start;
}

Completions completeFrom(Words words, std::string_view line, std::size_t start)
{
    std::string_view typed = line.substr(start);
    const bool isQuoted = typed.starts_with('"') || typed.starts_with('\'');
    typed.remove_prefix(isQuoted ? 1 : 0);
    std::erase_if(
        words, [&](std::string_view word) { return !word.substr(word.starts_with('"') ? 1 : 0).starts_with(typed); });
    std::ranges::sort(words);
    words.erase(std::ranges::unique(words).begin(), words.end());
    return {start, std::move(words)};
}

Words operandsIn(const Graph& graph, bool withFunctions)
{
    Words words = namesIn(graph);
    std::ranges::transform(words, words.begin(), quoteName);
    words.emplace_back("grad");
    if (withFunctions) {
        words.emplace_back("trip");
        for (const NamedFunction& function : expressionFunctions())
            words.push_back(std::string(function.name) + "(");
    }
    return words;
}

Words breakpointWords(const Graph& graph, Scanner before)
{
    before.acceptWord("grad");
    if (before.rest() == "op")
        return operatorsIn(graph);
    Words words = operandsIn(graph, !before.atEnd());
    if (before.atEnd())
        words.insert(words.end(), {"op", "nonfinite"});
    return words;
}

} // namespace

Completions completeCommand(const Graph& graph, std::string_view line)
{
    using language::Completes;
    // Commands have hyphens, which elsewhere end a word. Finding no space wraps round to 0.
    const std::size_t afterSpace = line.find_last_of(" \t") + 1;
    if (Scanner(line.substr(0, afterSpace)).atEnd())
        return completeFrom(namesOfRows(language::commands()), line, afterSpace);

    const std::size_t start = startOfLastWord(line);
    Scanner before(line.substr(0, start));
    const language::Command* command = language::findCommand(before.takeWord());
    switch (command ? command->completes : Completes::Nothing) {
    case Completes::Names: return completeFrom(operandsIn(graph, false), line, start);
    case Completes::Expression: return completeFrom(operandsIn(graph, true), line, start);
    case Completes::Breakpoint: return completeFrom(breakpointWords(graph, before), line, start);
    case Completes::InfoTopics: return completeFrom(namesOfRows(language::infoTopics()), line, start);
    case Completes::Commands: return completeFrom(namesOfRows(language::commands()), line, afterSpace);
    case Completes::Nothing: break;
    }
    return {start, {}};
}

} // namespace backstep
