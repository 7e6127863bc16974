#include "core/debug/language/Expression.h"

#include <charconv>
#include <cmath>

namespace backstep {
namespace {

using Term = std::function<Datum(Session&)>;

// These fit between the precedences of `infixOperators`.
constexpr int notPrecedence = 3;
constexpr int comparisonPrecedence = 4;
constexpr int powerPrecedence = 7;

bool isAbsent(const Datum& datum)
{
    return std::holds_alternative<std::monostate>(datum);
}

template <typename T>
Term constantTerm(T value)
{
    return [tensor = Tensor::scalar(value)](Session&) { return tensor; };
}

const InfixOperator& infixNamed(std::string_view symbol)
{
    return *std::ranges::find(infixOperators(), symbol, &InfixOperator::symbol);
}

/// Empty unless the datum is a single element.
std::optional<bool> truthOf(const Datum& datum)
{
    const auto* tensor = std::get_if<Tensor>(&datum);
    return tensor && tensor->count() == 1 ? std::optional(tensor->magnitudesIfComplex().item() != 0) : std::nullopt;
}

/// `true or x` and `false and x` are settled whatever x is: even absent, or, on the right, an error.
Term infixTerm(const InfixOperator& infix, Term left, Term right)
{
    return [&infix, left = std::move(left), right = std::move(right)](Session& session) -> Datum {
        const auto settles = [&](const Datum& side) {
            return infix.precedence < notPrecedence && truthOf(side) == (infix.apply(0, 1) != 0);
        };
        const Datum a = left(session);
        if (settles(a))
            return Tensor::scalar(infix.apply(0, 1) != 0);
        const Datum b = right(session);
        if (isAbsent(a) && settles(b))
            return Tensor::scalar(infix.apply(0, 1) != 0);
        return isAbsent(a) || isAbsent(b) ? Datum() : applyInfix(infix, tensorOf(a), tensorOf(b));
    };
}

/// Of the innermost loop if `loop` is null.
Term tripTerm(const Node* loop)
{
    return [loop](Session& session) -> Datum {
        const std::vector<Place::Loop> loops = session.place().loops;
        const auto found = std::find_if(loops.rbegin(), loops.rend(),
                                        [&](const Place::Loop& each) { return !loop || each.node == loop; });
        return found == loops.rend() ? Datum() : Tensor::scalar(found->trip);
    };
}

std::optional<std::int64_t> evaluateIndex(const std::optional<Term>& term, Session& session)
{
    if (!term)
        return std::nullopt;
    const Datum datum = (*term)(session);
    const double number = truthOf(datum) ? tensorOf(datum).item() : std::nan("");
    constexpr double largestExact = 0x1p53;
    if (number != std::floor(number))
        fail("an index must be one whole number");
    return static_cast<std::int64_t>(std::clamp(number, -largestExact, largestExact));
}

/// Precedence climbing, straight to closures.
class ExpressionParser {
public:
    ExpressionParser(Scanner& scanner, const Graph& graph) : m_scanner(scanner), m_graph(graph) {}

    Expression parseWhole()
    {
        m_expression.evaluate = parseArgument();
        if (m_scanner.startsWith("="))
            fail("'=' does not compare; write '=='");
        if (!m_scanner.atEnd())
            m_scanner.failExpecting("an operator");
        return std::move(m_expression);
    }

    Subscript parseIndices()
    {
        std::vector<BasicIndex<Term>> indices{parseIndex()};
        while (m_scanner.accept(","))
            indices.push_back(parseIndex());
        m_scanner.expect("]");
        return [indices](Session& session) {
            std::vector<SliceIndex> numbers;
            numbers.reserve(indices.size());
            for (const auto& [kind, start, stop, step] : indices)
                numbers.push_back(
                    {kind, evaluateIndex(start, session), evaluateIndex(stop, session), evaluateIndex(step, session)});
            return numbers;
        };
    }

private:
    BasicIndex<Term> parseIndex()
    {
        if (m_scanner.accept("..."))
            return {IndexKind::Ellipsis};
        const auto parseBound = [&]() -> std::optional<Term> {
            if (m_scanner.startsWith(":") || m_scanner.startsWith(",") || m_scanner.startsWith("]"))
                return std::nullopt;
            // An index is always read as a number, so it gets no notice about a value of the same name.
            const std::size_t ambiguous = m_expression.ambiguousNumbers.size();
            Term bound = parseAbove(0);
            m_expression.ambiguousNumbers.resize(ambiguous);
            return bound;
        };
        BasicIndex<Term> index{IndexKind::Single, parseBound()};
        if (m_scanner.accept(":")) {
            index.kind = IndexKind::Range;
            index.stop = parseBound();
            index.step = m_scanner.accept(":") ? parseBound() : std::nullopt;
        } else if (!index.start) {
            m_scanner.failExpecting("an index");
        }
        return index;
    }

    /// Reads a lone number as a name if there is one, so that `norm(24)` means the value named 24.
    Term parseArgument()
    {
        Scanner ahead = m_scanner;
        const std::string_view name = ahead.take(matchName(m_graph, ahead.rest()));
        if (!name.empty() && numberLength() == name.size() && (ahead.atEnd() || ahead.startsWith(")")))
            return parseName();
        return parseAbove(0);
    }

    Term parseAbove(int precedence)
    {
        // Parsing and evaluating both recurse once per operand.
        constexpr int mostOperands = 500;
        if (++m_operandCount > mostOperands)
            fail("the expression has more than {} operands", mostOperands);
        Term left = parsePrefixed();
        bool hasCompared = false;
        while (const InfixOperator* infix = acceptInfix(precedence)) {
            if (infix->precedence == comparisonPrecedence && std::exchange(hasCompared, true))
                fail("comparisons do not chain; join them with 'and'");
            const bool groupsRight = infix->precedence == powerPrecedence;
            left = infixTerm(*infix, std::move(left), parseAbove(infix->precedence - (groupsRight ? 1 : 0)));
        }
        return left;
    }

    const InfixOperator* acceptInfix(int precedence)
    {
        for (const InfixOperator& infix : infixOperators()) {
            Scanner ahead = m_scanner;
            if (Scanner::isWordCharacter(infix.symbol[0]) ? ahead.acceptWord(infix.symbol)
                                                          : ahead.accept(infix.symbol)) {
                if (infix.precedence <= precedence)
                    return nullptr;
                m_scanner = ahead;
                return &infix;
            }
        }
        return nullptr;
    }

    Term parsePrefixed()
    {
        if (acceptKeyword("not"))
            return infixTerm(infixNamed("=="), constantTerm(0.0), parseAbove(notPrecedence));
        if (m_scanner.accept("!"))
            return infixTerm(infixNamed("=="), constantTerm(0.0), parseAbove(powerPrecedence - 1));
        if (m_scanner.accept("-"))
            return infixTerm(infixNamed("*"), constantTerm(-1.0), parseAbove(powerPrecedence - 1));
        Term term = parseOperand();
        while (m_scanner.accept("[")) {
            term = [whole = std::move(term), subscript = parseIndices()](Session& session) {
                const Datum datum = whole(session);
                return isAbsent(datum) ? datum : subscripted(datum, subscript(session));
            };
        }
        return term;
    }

    Term parseOperand()
    {
        if (m_scanner.atEnd())
            m_scanner.failExpecting("a name or a number");
        if (m_scanner.accept("("))
            return closed(parseAbove(0));
        if (acceptKeyword("trip"))
            return parseTrip();
        for (const bool truth : {true, false}) {
            if (acceptKeyword(truth ? "true" : "false"))
                return constantTerm(truth);
        }
        if (Term call = parseCall())
            return call;
        if (Term number = parseNumber())
            return number;
        if (Term number = parseImaginaryNumber())
            return number;
        return parseName();
    }

    /// Leaves the keyword if it only begins a longer name, such as `trip/count`.
    bool acceptKeyword(std::string_view word)
    {
        return m_scanner.startsWith(word) && matchName(m_graph, m_scanner.rest()) <= word.size() &&
               m_scanner.acceptWord(word);
    }

    Term closed(Term term)
    {
        m_scanner.expect(")");
        return term;
    }

    Term parseTrip()
    {
        if (!m_scanner.accept("("))
            return tripTerm(nullptr);
        const ValueReference loop = parseReference(m_scanner, m_graph);
        const Node* node = m_graph.findNode(loop.name) ? m_graph.findNode(loop.name) : loop.node;
        if (!node || node->op() != op::While)
            fail("{} is not a loop", loop.toString());
        return closed(tripTerm(node));
    }

    Term parseCall()
    {
        Scanner ahead = m_scanner;
        const std::string_view rest = ahead.rest();
        const std::string_view name =
            ahead.take(std::ranges::find_if_not(rest, Scanner::isWordCharacter) - rest.begin());
        if (name == "grad" || !ahead.accept("("))
            return {};
        const NamedFunction* function = findFunction(name);
        if (!function)
            fail("there is no function '{}'; 'help expressions' lists them", name);
        m_scanner = ahead;
        return closed([function, argument = parseArgument()](Session& session) {
            const Datum datum = argument(session);
            return isAbsent(datum) ? datum : function->apply(datum);
        });
    }

    /// 0 unless a whole word is a number.
    std::size_t numberLength(double* number = nullptr) const
    {
        const std::string_view rest = m_scanner.rest();
        double value = 0;
        const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), value);
        const auto length = static_cast<std::size_t>(end - rest.data());
        if (error != std::errc() || (length < rest.size() && Scanner::isWordCharacter(rest[length])))
            return 0;
        if (number)
            *number = value;
        return length;
    }

    Term parseNumber()
    {
        double number = 0;
        const std::size_t length = numberLength(&number);
        const std::size_t nameLength = matchName(m_graph, m_scanner.rest());
        Scanner ahead = m_scanner;
        const std::string_view text = ahead.take(length);
        if (length == 0 || nameLength > length || ahead.startsWith("[") || ahead.startsWith("@"))
            return {};
        if (nameLength == length)
            m_expression.ambiguousNumbers.emplace_back(text);
        m_scanner = ahead;
        return constantTerm(number);
    }

    /// `2j`, unless a value has that name.
    Term parseImaginaryNumber()
    {
        const std::string_view rest = m_scanner.rest();
        double number = 0;
        const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), number);
        Scanner ahead = m_scanner;
        const std::size_t length = ahead.take(end - rest.data()).size();
        if (error != std::errc() || !rest.substr(length).starts_with('j') || matchName(m_graph, rest) > length ||
            !ahead.acceptWord("j"))
            return {};
        m_scanner = ahead;
        return
            [tensor = Tensor::fromDoubles(DType::Float64, {2}, {0, number}).asComplex()](Session&) { return tensor; };
    }

    Term parseName()
    {
        const ValueReference reference = parseReference(m_scanner, m_graph);
        if (!reference.isVariable)
            reference.requireValue();
        m_expression.references.push_back(reference);
        return [reference](Session& session) { return reference.read(session); };
    }

    Scanner& m_scanner;
    const Graph& m_graph;
    Expression m_expression;
    int m_operandCount = 0;
};

} // namespace

bool Expression::readsGradient() const
{
    return std::ranges::find(references, Pass::Backward, &ValueReference::pass) != references.end();
}

Expression parseExpression(std::string_view text, const Graph& graph)
{
    Scanner scanner(text);
    return ExpressionParser(scanner, graph).parseWhole();
}

Subscript parseSubscript(Scanner& scanner, const Graph& graph)
{
    return ExpressionParser(scanner, graph).parseIndices();
}

} // namespace backstep
