#include "core/ir/text/Lexer.h"

#include "core/base/Limits.h"
#include "core/ir/Text.h"
#include "core/ir/text/Spelling.h"

#include <charconv>

namespace backstep {
namespace {

std::string_view skipBlanksAndComments(std::string_view rest)
{
    while (true) {
        rest.remove_prefix(std::min(rest.find_first_not_of(" \t\r\n"), rest.size()));
        if (!rest.starts_with('#'))
            return rest;
        rest.remove_prefix(std::min(rest.find_first_of("\r\n"), rest.size()));
    }
}

std::size_t nameLength(std::string_view rest)
{
    return std::ranges::find_if_not(rest, isNameCharacter) - rest.begin();
}

std::size_t numberLength(std::string_view rest)
{
    const std::size_t length = 1 + nameLength(rest.substr(1));
    const bool endsInExponent = rest[length - 1] == 'e' || rest[length - 1] == 'E';
    const bool signFollows = length < rest.size() && (rest[length] == '-' || rest[length] == '+');
    return endsInExponent && signFollows ? length + 1 + nameLength(rest.substr(length + 1)) : length;
}

bool isContinuationByte(char byte)
{
    return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80U;
}

} // namespace

TextLexer::TextLexer(std::string_view text, std::string_view fileName) : m_text(text), m_fileName(fileName)
{
    constexpr std::string_view byteOrderMark = "\xEF\xBB\xBF";
    if (m_text.starts_with(byteOrderMark))
        m_text.remove_prefix(byteOrderMark.size());
    if (const std::size_t zero = m_text.find('\0'); zero != std::string_view::npos)
        failAt({TextToken::Kind::Symbol, m_text.substr(zero)}, "this is not UTF-8 text");
    m_current = scan(m_text.begin());
}

TextToken TextLexer::scan(const char* from) const
{
    using Kind = TextToken::Kind;
    const std::string_view rest = skipBlanksAndComments({from, m_text.end()});
    if (rest.empty())
        return {Kind::End, rest};
    if (rest[0] == '"')
        return {Kind::String, rest.substr(0, stringLength(rest))};
    if (rest[0] == '%' || rest[0] == '@') {
        const std::string_view name = rest.substr(1);
        const std::size_t length = name.starts_with('"') ? stringLength(name) : nameLength(name);
        const TextToken token{rest[0] == '%' ? Kind::ValueName : Kind::NodeName, rest.substr(0, 1 + length)};
        if (length == 0 || name.starts_with("\"\""))
            failAt(token,
                   fmt::format("a name must follow {}, in quotes unless it is letters, digits and _./", rest[0]));
        return token;
    }
    if (rest.starts_with("..."))
        return {Kind::Symbol, rest.substr(0, 3)};
    if (std::string_view("+-.0123456789").find(rest[0]) != std::string_view::npos)
        return {Kind::Number, rest.substr(0, numberLength(rest))};
    if (isNameCharacter(rest[0]))
        return {Kind::Word, rest.substr(0, nameLength(rest))};
    return {Kind::Symbol, {rest.begin(), std::ranges::find_if_not(rest.substr(1), isContinuationByte)}};
}

std::size_t TextLexer::stringLength(std::string_view rest) const
{
    for (std::size_t at = 1; at < rest.size() && rest[at] != '\n'; at += rest[at] == '\\' ? 2 : 1) {
        if (rest[at] == '"')
            return at + 1;
    }
    failAt({TextToken::Kind::String, rest}, "this string does not end on its line");
}

TextToken TextLexer::next()
{
    return std::exchange(m_current, peekSecond());
}

bool TextLexer::accept(std::string_view spelling)
{
    if (!m_current.is(spelling))
        return false;
    next();
    return true;
}

TextToken TextLexer::expect(std::string_view spelling)
{
    if (!m_current.is(spelling))
        failExpecting(fmt::format("'{}'", spelling));
    return next();
}

TextToken TextLexer::expect(TextToken::Kind kind, std::string_view description)
{
    if (m_current.kind != kind)
        failExpecting(description);
    return next();
}

std::string TextLexer::expectWord(std::string_view description)
{
    if (!m_current.isWordOrString())
        failExpecting(description);
    return textOf(next());
}

std::string TextLexer::textOf(const TextToken& token) const
{
    const bool hasSigil = token.kind == TextToken::Kind::ValueName || token.kind == TextToken::Kind::NodeName;
    std::string_view rest = token.spelling.substr(hasSigil ? 1 : 0);
    if (!rest.starts_with('"'))
        return std::string(rest);
    rest = rest.substr(1, rest.size() - 2);
    std::string text;
    for (std::size_t at = 0; at < rest.size(); ++at) {
        if (rest[at] != '\\') {
            text += rest[at];
            continue;
        }
        const std::size_t simple = std::string_view(R"("\nt)").find(rest[++at]);
        const std::string_view digits = rest.substr(at + 1, 2);
        unsigned code = 0;
        if (simple != std::string_view::npos) {
            text += std::string_view("\"\\\n\t")[simple];
        } else if (rest[at] == 'x' &&
                   std::from_chars(digits.begin(), digits.end(), code, 16).ptr - digits.begin() == 2) {
            text += static_cast<char>(code);
            at += 2;
        } else {
            failAt({token.kind, rest.substr(at - 1)}, R"(the escapes are \", \\, \n, \t and \xHH)");
        }
    }
    return text;
}

void TextLexer::requireDepth(int depth) const
{
    if (depth > limits::blockNesting)
        failAt(m_current, fmt::format("this is nested more than {} deep", limits::blockNesting));
}

void TextLexer::failAt(const TextToken& token, std::string_view message) const
{
    const std::string_view before(m_text.begin(), token.spelling.begin());
    const std::string_view line = before.substr(before.rfind('\n') + 1);
    throw TextError(m_fileName, static_cast<int>(std::ranges::count(before, '\n')) + 1,
                    countOf(line) - static_cast<int>(std::ranges::count_if(line, isContinuationByte)) + 1, message);
}

void TextLexer::failExpecting(std::string_view description) const
{
    const std::string found = m_current.kind == TextToken::Kind::End
                                  ? "the end of the text"
                                  : fmt::format("'{}'", m_current.spelling.substr(0, 60));
    failAt(m_current, fmt::format("expected {}, but found {}", description, found));
}

} // namespace backstep
