#pragma once

#include <string>
#include <vector>

namespace backstep {

/// What a program, or one of its commands, takes. The man page and the shell's completion are made from it.
struct Usage {
    struct Option {
        std::vector<std::string> names;
        /// Empty for a flag.
        std::string placeholder;
        std::string help;
        bool isRequired = false;

        bool operator==(const Option&) const = default;
    };

    std::string name;
    std::string help;
    std::vector<Option> positionals;
    std::vector<Option> options;
    std::vector<Usage> commands;
};

/// The sections of a man page that list options and commands.
std::string manSections(const Usage& program);

/// What the last of `words` may become. The first line is "files" if a file's name will do too, and else "words".
/// Each further line is a candidate, a tab and its help.
std::string shellCompletions(const Usage& program, const std::vector<std::string>& words);

} // namespace backstep
