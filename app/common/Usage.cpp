#include "app/common/Usage.h"

#include "core/formats/Model.h"

#include <fmt/format.h>

#include <algorithm>

namespace backstep {
namespace {

std::string asRoff(std::string_view text)
{
    std::string escaped = text.starts_with('.') || text.starts_with('\'') ? "\\&" : "";
    for (const char letter : text)
        escaped += letter == '-' ? "\\-" : letter == '\\' ? "\\e" : std::string(1, letter);
    return escaped;
}

std::string manLabel(const Usage::Option& option)
{
    const std::string names = fmt::format("\\fB{}\\fR", asRoff(fmt::format("{}", fmt::join(option.names, ", "))));
    return option.placeholder.empty() ? names : fmt::format("{} \\fI{}\\fR", names, asRoff(option.placeholder));
}

std::string manEntry(const Usage::Option& option)
{
    return fmt::format(".TP\n{}\n{}\n", manLabel(option), asRoff(option.help));
}

/// The options that most commands have.
std::vector<Usage::Option> commonOptions(const Usage& program)
{
    std::vector<Usage::Option> common;
    for (const Usage& command : program.commands) {
        for (const Usage::Option& option : command.options) {
            const auto takers = std::ranges::count_if(
                program.commands, [&](const Usage& other) { return std::ranges::count(other.options, option) > 0; });
            if (2 * takers > std::ssize(program.commands) && std::ranges::count(common, option) == 0)
                common.push_back(option);
        }
    }
    return common;
}

std::string manCommand(const Usage& command, const std::vector<Usage::Option>& common)
{
    std::string heading = command.name;
    for (const Usage::Option& positional : command.positionals)
        heading += positional.isRequired ? " " + positional.names.front() : " [" + positional.names.front() + "]";
    std::string entries;
    std::vector<std::string> shared;
    for (const Usage::Option& option : command.options) {
        if (std::ranges::count(common, option) > 0)
            shared.push_back(asRoff(option.names.back()));
        else
            entries += manEntry(option);
    }
    return fmt::format(".SS {}\n{}.\n{}.PP\nCommon options: {}.\n", heading, asRoff(command.help), entries,
                       fmt::join(shared, ", "));
}

class ShellOffer {
public:
    explicit ShellOffer(std::string typed) : m_typed(std::move(typed)) {}

    void add(const std::string& word, std::string_view help)
    {
        if (word.starts_with(m_typed))
            m_lines += fmt::format("{}\t{}\n", word, help.substr(0, help.find(". ")));
    }
    std::string alone() const { return "words\n" + m_lines; }
    std::string withFiles() const { return "files\n" + m_lines; }

private:
    std::string m_typed;
    std::string m_lines;
};

} // namespace

std::string manSections(const Usage& program)
{
    std::vector<Usage::Option> options = program.options;
    const std::vector<Usage::Option> common = commonOptions(program);
    std::ranges::copy_if(common, std::back_inserter(options),
                         [&](const Usage::Option& option) { return std::ranges::count(program.options, option) == 0; });
    std::string text = ".SH OPTIONS\n";
    for (const Usage::Option& option : options)
        text += manEntry(option);
    text += program.commands.empty() ? "" : ".SH COMMANDS\n";
    for (const Usage& command : program.commands)
        text += manCommand(command, common);
    return text;
}

std::string shellCompletions(const Usage& program, const std::vector<std::string>& words)
{
    const auto chosen = std::ranges::find(program.commands, words.front(), &Usage::name);
    const Usage& usage = words.size() > 1 && chosen != program.commands.end() ? *chosen : program;
    ShellOffer offer(words.back());
    if (words.back().starts_with('-')) {
        for (const Usage::Option& option : usage.options)
            offer.add(option.names.back(), option.help);
        return words.size() == 1 || usage.commands.empty() ? offer.alone() : "words\n";
    }
    for (const Usage::Option& option : usage.options) {
        if (words.size() > 1 && !option.placeholder.empty() && std::ranges::count(option.names, words.end()[-2]) > 0)
            return option.placeholder == "FILE" ? offer.withFiles() : offer.alone();
    }
    if (words.size() == 1) {
        for (const Usage& command : usage.commands)
            offer.add(command.name, command.help);
    }
    if (usage.positionals.empty() || usage.positionals.front().names.front() != "MODEL")
        return offer.alone();
    for (const Example& example : listExamples())
        offer.add(std::string(examplePrefix) + example.name, example.description);
    return offer.withFiles();
}

} // namespace backstep
