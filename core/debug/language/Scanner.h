#pragma once

#include "core/base/Error.h"

#include <cstdint>
#include <optional>
#include <string>

namespace backstep {

/// A cursor in one command. Every read skips the spaces before it.
class Scanner {
public:
    explicit Scanner(std::string_view text);

    static bool isWordCharacter(char character);

    std::string_view rest() const { return m_rest; }
    bool atEnd() const { return m_rest.empty(); }
    bool startsWith(std::string_view symbol) const { return m_rest.starts_with(symbol); }

    std::string_view take(std::size_t length);
    std::string_view takeRest() { return take(m_rest.size()); }
    /// Up to the next space.
    std::string_view takeWord();
    /// Text in single or double quotes, in which a backslash escapes the next character.
    std::optional<std::string> takeQuoted();
    std::int64_t takeWholeNumber(std::string_view what);
    /// A file's name: quoted, or else all the rest.
    std::string takePath();

    bool accept(std::string_view symbol);
    /// Like `accept`, but not as the start of a longer word.
    bool acceptWord(std::string_view word);
    void expect(std::string_view symbol);
    void expectEnd() const;
    [[noreturn]] void failExpecting(std::string_view what) const;

private:
    std::string_view m_rest;
};

} // namespace backstep
