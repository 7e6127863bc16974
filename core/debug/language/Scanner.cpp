#include "core/debug/language/Scanner.h"

#include "core/formats/arrays/Literal.h"

#include "core/base/Ascii.h"

#include <algorithm>
#include <charconv>

namespace backstep {
namespace {

constexpr std::string_view blanks = " \t\r\n";

} // namespace

Scanner::Scanner(std::string_view text) : m_rest(trimmed(text)) {}

bool Scanner::isWordCharacter(char character)
{
    return isIdentifierCharacter(character) || character == '.' || isBeyondAscii(character);
}

std::string_view Scanner::take(std::size_t length)
{
    const std::string_view taken = m_rest.substr(0, length);
    m_rest = trimmed(m_rest.substr(taken.size()));
    return taken;
}

std::string_view Scanner::takeWord()
{
    return take(m_rest.find_first_of(blanks));
}

std::optional<std::string> Scanner::takeQuoted()
{
    if (!startsWith("\"") && !startsWith("'"))
        return std::nullopt;
    std::string text;
    for (std::size_t i = 1; i < m_rest.size(); ++i) {
        if (m_rest[i] == m_rest.front()) {
            take(i + 1);
            return text;
        }
        if (m_rest[i] == '\\' && i + 1 < m_rest.size())
            ++i;
        text += m_rest[i];
    }
    fail("the quote in {} is not closed", m_rest);
}

std::int64_t Scanner::takeWholeNumber(std::string_view what)
{
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(m_rest.data(), m_rest.data() + m_rest.size(), number);
    if (error != std::errc() || number < 0)
        failExpecting(what);
    take(static_cast<std::size_t>(end - m_rest.data()));
    return number;
}

std::string Scanner::takePath()
{
    if (atEnd())
        failExpecting("a file's name");
    std::string path = takeQuoted().value_or("");
    if (path.empty())
        path = takeRest();
    expectEnd();
    // The prompt is no shell, so `~` has not been expanded yet.
    const char* home = std::getenv("HOME");
    return home && path.starts_with("~/") ? home + path.substr(1) : path;
}

bool Scanner::accept(std::string_view symbol)
{
    if (!startsWith(symbol))
        return false;
    take(symbol.size());
    return true;
}

bool Scanner::acceptWord(std::string_view word)
{
    return (m_rest.size() <= word.size() || !isWordCharacter(m_rest[word.size()])) && accept(word);
}

void Scanner::expect(std::string_view symbol)
{
    if (!accept(symbol))
        failExpecting(fmt::format("'{}'", symbol));
}

void Scanner::expectEnd() const
{
    if (!atEnd())
        failExpecting("the end of the command");
}

void Scanner::failExpecting(std::string_view what) const
{
    if (atEnd())
        fail("expected {}", what);
    fail("expected {}, not '{}'", what, m_rest);
}

} // namespace backstep
