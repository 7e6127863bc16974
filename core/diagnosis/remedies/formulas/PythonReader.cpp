#include "core/diagnosis/remedies/formulas/PythonReader.h"

#include "core/base/Ascii.h"
#include "core/base/Error.h"

#include <charconv>

namespace backstep::formulas {
namespace {

constexpr std::string_view unknownCall = "?";

bool isAmong(std::string_view word, std::initializer_list<std::string_view> words)
{
    return std::ranges::count(words, word) > 0;
}

bool startsNumber(std::string_view text)
{
    const std::size_t digit = text.starts_with('.') ? 1 : 0;
    return digit < text.size() && text[digit] >= '0' && text[digit] <= '9';
}

bool continuesWord(char character)
{
    return isIdentifierCharacter(character) || isBeyondAscii(character);
}

std::size_t lengthOfToken(std::string_view rest)
{
    std::size_t length = 1;
    if (rest[0] == '"' || rest[0] == '\'') {
        while (length < rest.size() && rest[length] != rest[0])
            length += rest[length] == '\\' ? 2 : 1;
        return std::min(length + 1, rest.size());
    }
    if (const bool isNumber = startsNumber(rest); isNumber || continuesWord(rest[0])) {
        const auto continuesNumber = [&] {
            const bool isSign = rest[length] == '-' || rest[length] == '+';
            return rest[length] == '.' || (isSign && lowerLetter(rest[length - 1]) == 'e');
        };
        while (length < rest.size() && (continuesWord(rest[length]) || (isNumber && continuesNumber())))
            ++length;
        return length;
    }
    return isAmong(rest.substr(0, 2), {"**", "//", "==", "!=", "<=", ">=", "+=", "-=", "*=", "/="}) ? 2 : 1;
}

/// An axis or a flag that is written out, so that a patch may write it again.
bool isLiteralOption(const Formula& argument)
{
    return argument.number || isAmong(argument.text, {"True", "False"}) ||
           (argument.function == "tuple" && std::ranges::all_of(argument.operands, isLiteralOption));
}

/// Fails at anything that it does not understand.
class ExpressionReader {
public:
    ExpressionReader(std::string_view line, bool knowsBareNames)
        : m_line(line), m_tokens(tokensOf(line)), m_knowsBareNames(knowsBareNames)
    {
    }

    Statement statement()
    {
        Statement result{{.function = std::string(unknownCall)}, accept("return")};
        while (true) {
            result.expressions.operands.push_back(expression());
            if (m_next == m_tokens.size())
                return result;
            if (const std::string_view sign = take(); isAmong(sign, {"=", "+=", "-=", "*=", "/="}))
                result.assignsOrReturns = true;
            else if (sign != ",")
                fail("unexpected '{}'", sign);
        }
    }

    /// Of operators that bind at least as tightly as `level`.
    Formula expression(int level = 0)
    {
        const std::size_t first = m_next;
        Formula left = unary();
        while (const Infix* infix = nextInfix(level)) {
            ++m_next;
            left = call(infix->function, {std::move(left), expression(infix->level + 1)}, first);
        }
        return left;
    }

private:
    struct Infix {
        std::string_view sign;
        int level = 0;
        std::string_view function = unknownCall;
    };

    const Infix* nextInfix(int level) const
    {
        static const std::vector<Infix> table{{"==", 0, "equal"},
                                              {"<=", 0, "at_most"},
                                              {"!=", 0},
                                              {">=", 0},
                                              {"<", 0},
                                              {">", 0},
                                              {"|", 1},
                                              {"&", 2, "and"},
                                              {"+", 3, "add"},
                                              {"-", 3, "sub"},
                                              {"*", 4, "mul"},
                                              {"/", 4, "div"},
                                              {"@", 4},
                                              {"//", 4},
                                              {"%", 4}};
        const auto infix = std::ranges::find(table, peek(), &Infix::sign);
        return infix != table.end() && infix->level >= level ? &*infix : nullptr;
    }

    std::string_view peek(std::size_t ahead = 0) const
    {
        return m_next + ahead < m_tokens.size() ? m_tokens[m_next + ahead] : std::string_view();
    }

    std::string_view take()
    {
        if (m_next == m_tokens.size())
            fail("the line ends early");
        return m_tokens[m_next++];
    }

    bool accept(std::string_view token)
    {
        const bool isNext = peek() == token;
        m_next += isNext ? 1 : 0;
        return isNext;
    }

    /// It spans the tokens from `first` to the last that was taken.
    Formula call(std::string_view function, std::vector<Formula> operands, std::size_t first) const
    {
        const char* begin = m_tokens[first].data();
        const std::string_view last = m_tokens[m_next - 1];
        return normalised({.function = std::string(function),
                           .operands = std::move(operands),
                           .text = std::string(begin, last.data() + last.size()),
                           .offset = static_cast<std::size_t>(begin - m_line.data())});
    }

    Formula unary()
    {
        const std::size_t first = m_next;
        if (accept("-"))
            return call("neg", {unary()}, first);
        if (accept("~"))
            return call(unknownCall, {unary()}, first);
        Formula base = withTrailers(atom(), first);
        return accept("**") ? call("pow", {std::move(base), unary()}, first) : base;
    }

    Formula atom()
    {
        const std::size_t first = m_next;
        const std::string_view token = take();
        if (token == "(" || token == "[") {
            std::vector<Formula> items = listUntil(token == "(" ? ")" : "]");
            const bool isGrouping = token == "(" && items.size() == 1 && m_tokens[m_next - 2] != ",";
            return isGrouping ? std::move(items[0]) : call("tuple", std::move(items), first);
        }
        if (!startsNumber(token) && !continuesWord(token[0]) && token[0] != '"' && token[0] != '\'')
            fail("unexpected '{}'", token);
        Formula leaf = call({}, {}, first);
        double number = 0;
        const char* end = token.data() + token.size();
        if ((m_knowsBareNames || startsNumber(token)) && std::from_chars(token.data(), end, number).ptr == end)
            leaf.number = number;
        return leaf;
    }

    /// An argument with a keyword is a call of that keyword followed by "=".
    std::vector<Formula> listUntil(std::string_view closer)
    {
        std::vector<Formula> items;
        while (!accept(closer)) {
            const std::size_t first = m_next;
            const bool hasKeyword = peek(1) == "=";
            m_next += hasKeyword ? 2 : 0;
            Formula item = expression();
            items.push_back(hasKeyword ? call(std::string(m_tokens[first]) + "=", {std::move(item)}, first) : item);
            if (!accept(",") && peek() != closer)
                fail("expected '{}'", closer);
        }
        return items;
    }

    Formula withTrailers(Formula base, std::size_t first)
    {
        while (isAmong(peek(), {".", "(", "["})) {
            const std::string_view opener = take();
            const std::string_view member = opener == "." ? take() : std::string_view();
            if (opener == "(" || (opener == "." && accept("("))) {
                base = application(std::move(base), member, listUntil(")"), first);
                continue;
            }
            for (int depth = opener == "[" ? 1 : 0; depth > 0;) {
                const std::string_view token = take();
                depth += static_cast<int>(token == "[") - static_cast<int>(token == "]");
            }
            base = call(unknownCall, {std::move(base)}, first);
        }
        return base;
    }

    /// `base(arguments)`, or `base.member(arguments)`.
    Formula application(Formula base, std::string_view member, std::vector<Formula> arguments, std::size_t first) const
    {
        if (m_knowsBareNames)
            return call(base.text, std::move(arguments), first);
        const bool isModule = isAmong(base.text, {"torch", "F", "torch.nn.functional", "nn.functional", "jnp",
                                                  "jax.numpy", "jax.nn", "jax.lax", "lax"});
        // The method `where` takes its operands in another order.
        const Function* function = member.empty() || (!isModule && member == "where") ? nullptr : functionSpelt(member);
        if (!isModule)
            arguments.insert(arguments.begin(), std::move(base));
        if (function && function->along != Function::Along::Nothing) {
            while (arguments.size() > 1 && isAxisOption(arguments.back()))
                arguments.pop_back();
        }
        const bool hasKeyword =
            std::ranges::any_of(arguments, [](const Formula& argument) { return argument.function.ends_with('='); });
        return call(function && !hasKeyword ? function->name : unknownCall, std::move(arguments), first);
    }

    static bool isAxisOption(const Formula& argument)
    {
        const bool isNamed = isAmong(argument.function, {"dim=", "axis=", "keepdim=", "keepdims="});
        return isLiteralOption(isNamed ? argument.operands.front() : argument);
    }

    std::string_view m_line;
    std::vector<std::string_view> m_tokens;
    std::size_t m_next = 0;
    bool m_knowsBareNames;
};

} // namespace

Formula readFormula(std::string_view text)
{
    return ExpressionReader(text, true).expression();
}

std::optional<Statement> readStatement(std::string_view line)
{
    // This also bounds the reader's recursion.
    constexpr std::size_t longestLine = 300;
    try {
        return line.size() > longestLine ? std::nullopt : std::optional(ExpressionReader(line, false).statement());
    } catch (const Error&) {
        return std::nullopt;
    }
}

std::vector<std::string_view> tokensOf(std::string_view line)
{
    constexpr std::string_view blanks = " \t\r";
    std::vector<std::string_view> tokens;
    for (std::size_t at = line.find_first_not_of(blanks); at < line.size() && line[at] != '#';
         at = line.find_first_not_of(blanks, at + tokens.back().size()))
        tokens.push_back(line.substr(at, lengthOfToken(line.substr(at))));
    return tokens;
}

} // namespace backstep::formulas
