#include "core/formats/torch/exported/Guards.h"

#include "core/base/Ascii.h"
#include "core/base/Error.h"
#include "core/base/Notices.h"
#include "core/formats/torch/aten/Checks.h"
#include "core/formats/torch/exported/Program.h"
#include "core/formats/torch/script/Scanner.h"

namespace backstep::exported {
namespace {

using aten::Symbol;

struct InfixOperator {
    /// The higher, the tighter it binds.
    int precedence;
    std::string_view spelling;
    std::string_view entry;
};

constexpr int comparisonPrecedence = 2;
constexpr int powerPrecedence = 5;

/// A spelling comes before those that it begins with.
constexpr InfixOperator infixOperators[] = {
    {powerPrecedence, "**", "pow"},
    {4, "*", "mul"},
    {4, "//", "floordiv"},
    {4, "/", "div"},
    {4, "%", "remainder"},
    {3, "+", "add"},
    {3, "-", "sub"},
    {comparisonPrecedence, "==", "eq"},
    {comparisonPrecedence, "!=", "ne"},
    {comparisonPrecedence, "<=", "le"},
    {comparisonPrecedence, ">=", "ge"},
    {comparisonPrecedence, "<", "lt"},
    {comparisonPrecedence, ">", "gt"},
    {1, "and", "__and__"},
    {0, "or", "__or__"},
};

const std::map<std::string_view, std::string_view> guardFunctions{{"abs", "abs"},
                                                                  {"float", "Float"},
                                                                  {"int", "Int"},
                                                                  {"math.ceil", "ceil"},
                                                                  {"math.floor", "floor"},
                                                                  {"math.sqrt", "sqrt"},
                                                                  {"math.trunc", "Int"},
                                                                  {"max", "max"},
                                                                  {"min", "min"},
                                                                  {"torch.sym_max", "max"},
                                                                  {"torch.sym_min", "min"},
                                                                  {"torch.sym_float", "Float"},
                                                                  {"torch._sym_sqrt", "sqrt"}};

/// Makes the nodes of one guard, which is a Python expression such as `L['x'].size()[0] % 2 == 0`.
class GuardReader {
public:
    GuardReader(Graph& graph, const ExportedProgram& program, std::string guard)
        : m_graph(graph),
          m_program(program),
          m_emit(aten::Builder(graph.root(), {.sourceOp = "Guard", .modulePath = "guards"})),
          m_text(withDoubleQuotes(std::move(guard))),
          m_scanner(m_text)
    {
    }

    void appendCheck()
    {
        const Symbol holds = expression(0);
        if (!m_scanner.atLineEnd())
            m_scanner.refuse("the end");
        m_shown += m_text.substr(m_shownUpTo);
        Symbol message = Symbol::ofString("the program was exported only for sizes where " + m_shown);
        for (const auto& [name, size] : m_sizes) {
            message.text += fmt::format("{} {} is {{}}", message.items.empty() ? ", but" : " and", name);
            message.items.push_back(size);
        }
        raiseWhere(m_emit, m_emit("__not__", {holds}), message);
    }

private:
    static std::string withDoubleQuotes(std::string text)
    {
        std::ranges::replace(text, '\'', '"');
        return text;
    }

    const InfixOperator* acceptInfix(int lowestPrecedence)
    {
        const std::string_view rest = std::string_view(m_text).substr(m_scanner.offset());
        for (const InfixOperator& infix : infixOperators) {
            if (rest.starts_with(infix.spelling))
                return infix.precedence >= lowestPrecedence && m_scanner.accept(infix.spelling) ? &infix : nullptr;
        }
        return nullptr;
    }

    Symbol expression(int lowestPrecedence)
    {
        const script::Scanner::Nested nested(m_scanner);
        Symbol left = operand();
        while (const InfixOperator* infix = acceptInfix(lowestPrecedence))
            left = m_emit(infix->entry, {left, expression(infix->precedence + 1)});
        return left;
    }

    Symbol operand()
    {
        if (m_scanner.accept("(")) {
            Symbol inner = expression(0);
            m_scanner.expect(")");
            return inner;
        }
        if (m_scanner.accept("-"))
            return m_emit("neg", {expression(powerPrecedence)});
        if (m_scanner.acceptWord("not"))
            return m_emit("__not__", {expression(comparisonPrecedence)});
        if (const auto number = m_scanner.literal()) {
            return number->kind == script::Expression::Kind::Int ? Symbol::ofInt(number->integer)
                                                                 : Symbol::ofFloat(number->real);
        }
        const std::size_t start = m_scanner.offset();
        return m_scanner.acceptWord("L") ? sizeOfInput(start) : functionCall();
    }

    Symbol functionCall()
    {
        const auto function = guardFunctions.find(m_scanner.word("."));
        if (function == guardFunctions.end())
            m_scanner.refuse("a function of numbers");
        m_scanner.expect("(");
        Symbol result = expression(0);
        if (m_scanner.peek() != ',')
            result = m_emit(function->second, {result});
        while (m_scanner.accept(","))
            result = m_emit(function->second, {result, expression(0)});
        m_scanner.expect(")");
        return result;
    }

    /// Of `[KEY]`, whose first bracket has been taken.
    script::Expression subscript()
    {
        const std::optional<script::Expression> key = m_scanner.literal();
        if (!key)
            m_scanner.refuse("a key");
        m_scanner.expect("]");
        return *key;
    }

    /// The program's name for an argument: `['batch']['Rows']` is `batch_rows`.
    std::string argumentName()
    {
        std::string name;
        while (!std::string_view(m_text).substr(m_scanner.offset()).starts_with(".size()")) {
            const bool isField = m_scanner.accept(".");
            if (!isField && !m_scanner.accept("["))
                break;
            const script::Expression key = isField ? script::Expression::name(m_scanner.word()) : subscript();
            name += name.empty() ? "" : "_";
            name += key.kind == script::Expression::Kind::Int ? std::to_string(key.integer) : key.text;
        }
        std::ranges::replace_if(name, std::not_fn(isIdentifierCharacter), '_');
        return name;
    }

    /// A strict export numbers the arguments in place of naming them.
    const FxArgument& findArgument(const std::string& name) const
    {
        int position = 0;
        for (std::size_t index = 0; index < m_program.roles.size(); ++index) {
            const FxArgument& argument = m_program.graph.inputs[index];
            if (m_program.roles[index].kind == InputRole::Kind::User &&
                (name == fmt::format("flat_args_{}", position++) || equalsIgnoringCase(name, argument.name)))
                return argument;
        }
        fail("there is no input {}", name);
    }

    /// A size of a tensor, or an argument that is itself a dynamic int.
    Symbol sizeOfInput(std::size_t start)
    {
        const FxArgument& argument = findArgument(argumentName());
        Value* input = m_graph.findValue(argument.name);
        if (!input)
            fail("there is no input {}", argument.name);
        std::string name = argument.name;
        Symbol size = Symbol::ofNumber(Symbol::Kind::Int, input);
        std::optional<std::int64_t> axis;
        if (m_scanner.accept(".size()[")) {
            axis = subscript().integer;
            name += fmt::format(".size({})", *axis);
        } else if (argument.symbol.kind != Symbol::Kind::Int) {
            m_scanner.refuse("a size");
        }
        const std::size_t end = m_text.find_last_not_of(' ', m_scanner.offset() - 1) + 1;
        m_shown += m_text.substr(m_shownUpTo, start - m_shownUpTo) + name;
        m_shownUpTo = end;
        if (!m_sizes.contains(name))
            m_sizes[name] = axis ? m_emit("size", {Symbol::ofTensor(input), *axis}) : size;
        return m_sizes[name];
    }

    Graph& m_graph;
    const ExportedProgram& m_program;
    aten::Emitter m_emit;
    std::string m_text;
    script::Scanner m_scanner;
    /// The guard up to `m_shownUpTo`, with inputs by their own names.
    std::string m_shown;
    std::size_t m_shownUpTo = 0;
    std::map<std::string, Symbol> m_sizes;
};

} // namespace

void appendGuards(Graph& graph, const ExportedProgram& program)
{
    for (const std::string& guard : program.guards) {
        // No result here depends on how an input lies in memory.
        if (guard.find(".stride()") != std::string::npos || guard.find(".storage_offset()") != std::string::npos)
            continue;
        try {
            GuardReader(graph, program, guard).appendCheck();
        } catch (const Error&) {
            sendNotice(fmt::format("the program is right only where {}, which Backstep cannot check", guard));
        }
    }
}

} // namespace backstep::exported
