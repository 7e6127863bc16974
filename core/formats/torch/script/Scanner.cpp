#include "core/formats/torch/script/Scanner.h"

#include "core/base/Ascii.h"
#include "core/base/Error.h"
#include "core/base/Limits.h"

#include <charconv>

namespace backstep::script {

Scanner::Scanner(std::string_view text) : m_text(text)
{
    findLine();
}

std::size_t Scanner::offset()
{
    m_offset = std::min(m_text.find_first_not_of(m_brackets > 0 ? " \t\r\n" : " \t\r", m_offset), m_text.size());
    return m_offset;
}

char Scanner::peek()
{
    return offset() < m_text.size() ? m_text[m_offset] : '\0';
}

bool Scanner::accept(std::string_view symbol)
{
    const bool found = m_text.substr(offset()).starts_with(symbol);
    m_offset += found ? symbol.size() : 0;
    return found;
}

void Scanner::expect(std::string_view symbol)
{
    if (!accept(symbol))
        refuse(fmt::format("'{}'", symbol));
}

std::size_t Scanner::wordLength(std::string_view others)
{
    const std::string_view rest = m_text.substr(offset());
    const auto end = std::ranges::find_if_not(rest, [&](char letter) {
        return isIdentifierCharacter(letter) || isBeyondAscii(letter) || others.find(letter) != std::string_view::npos;
    });
    return end - rest.begin();
}

bool Scanner::acceptWord(std::string_view wanted)
{
    return wordLength({}) == wanted.size() && accept(wanted);
}

std::string Scanner::word(std::string_view others)
{
    const std::size_t length = wordLength(others);
    if (length == 0)
        refuse("a name");
    m_offset += length;
    return std::string(m_text.substr(m_offset - length, length));
}

std::string Scanner::acceptKeyword()
{
    const std::size_t length = wordLength({});
    if (length == 0 || !m_text.substr(m_offset + length).starts_with('='))
        return {};
    std::string keyword = word();
    expect("=");
    return keyword;
}

std::optional<Expression> Scanner::literal()
{
    const char next = peek();
    if (next == '"')
        return quoted();
    const std::string_view name = m_text.substr(m_offset, wordLength({}));
    if (next == '-' || (next >= '0' && next <= '9') || name == "inf" || name == "nan")
        return realOrComplex();
    return std::nullopt;
}

/// `1.-2.j` becomes a call of `complex`.
Expression Scanner::realOrComplex()
{
    Expression real = number();
    const std::size_t end = m_offset;
    const std::string_view rest = m_text.substr(end + (m_text.substr(end).starts_with('+') ? 1 : 0));
    Expression imaginary{.kind = Expression::Kind::Float};
    const auto [last, error] = std::from_chars(rest.begin(), rest.end(), imaginary.real);
    if (error != std::errc() || last == rest.end() || *last != 'j')
        return real;
    m_offset = last + 1 - m_text.begin();
    return {.kind = Expression::Kind::Call, .operands = {Expression::name("complex"), real, imaginary}, .offset = end};
}

Expression Scanner::number()
{
    const char* first = m_text.data() + m_offset;
    const char* last = m_text.data() + m_text.size();
    Expression literal;
    const auto real = std::from_chars(first, last, literal.real);
    const auto integer = std::from_chars(first, last, literal.integer);
    if (real.ec != std::errc())
        refuse("a number");
    literal.kind =
        integer.ec == std::errc() && integer.ptr == real.ptr ? Expression::Kind::Int : Expression::Kind::Float;
    m_offset += real.ptr - first;
    return literal;
}

char Scanner::escaped()
{
    const std::string_view digits = m_text.substr(m_offset, 3);
    int code = 0;
    if (const auto octal = std::from_chars(digits.begin(), digits.end(), code, 8); octal.ec == std::errc()) {
        m_offset += octal.ptr - digits.begin();
        return static_cast<char>(code);
    }
    const char letter = m_text[m_offset++];
    const std::size_t position = std::string_view("abfnrtv").find(letter);
    return position == std::string_view::npos ? letter : "\a\b\f\n\r\t\v"[position];
}

Expression Scanner::quoted()
{
    Expression literal{.kind = Expression::Kind::String};
    ++m_offset;
    while (m_offset + 1 < m_text.size() && m_text[m_offset] != '"') {
        const char letter = m_text[m_offset++];
        literal.text += letter == '\\' ? escaped() : letter;
    }
    expect("\"");
    return literal;
}

void Scanner::items(std::string_view closing, const std::function<void()>& item)
{
    const Nested nested(*this);
    ++m_brackets;
    while (peek() != closing[0]) {
        item();
        if (!accept(","))
            break;
    }
    expect(closing);
    --m_brackets;
}

bool Scanner::atLineEnd()
{
    return peek() == '\n' || m_offset == m_text.size();
}

std::string_view Scanner::restOfLine()
{
    const std::size_t start = offset();
    m_offset = std::min(m_text.find('\n', start), m_text.size());
    return m_text.substr(start, m_offset - start);
}

void Scanner::endLine()
{
    if (!atLineEnd())
        refuse("the end of the line");
    findLine();
}

void Scanner::findLine()
{
    m_offset = std::min(m_text.find_first_not_of(" \t\r\n", m_offset), m_text.size());
    m_indent = m_offset == m_text.size() ? -1 : static_cast<int>(m_offset - (m_text.rfind('\n', m_offset) + 1));
}

void Scanner::refuse(std::string_view expected)
{
    const auto line = 1 + std::ranges::count(m_text.substr(0, offset()), '\n');
    if (m_offset == m_text.size())
        fail("line {}: expected {}, but the text ends", line, expected);
    fail("line {}: expected {} at '{}'", line, expected, restOfLine().substr(0, 30));
}

Scanner::Nested::Nested(Scanner& scanner) : m_scanner(scanner)
{
    if (scanner.m_depth >= limits::scriptNesting)
        scanner.refuse("less nesting");
    ++scanner.m_depth;
}

} // namespace backstep::script
