#include "core/formats/torch/script/Scanner.h"

namespace backstep::script {
namespace {

class CodeParser {
public:
    CodeParser(std::string_view text, const SourceMap& origins) : m_scanner(text), m_origins(origins) {}

    CodeFile file()
    {
        CodeFile code;
        while (m_scanner.indent() >= 0) {
            if (m_scanner.acceptWord("class")) {
                const std::string name = m_scanner.word();
                code.classes[name] = classDefinition();
            } else if (m_scanner.acceptWord("def")) {
                addFunction(code.functions);
            } else {
                // Older archives begin with "op_version_set = 1" and imports.
                m_scanner.restOfLine();
                m_scanner.endLine();
            }
        }
        return code;
    }

private:
    using Kind = Expression::Kind;

    /// Takes the colon and calls `line` for each line that is indented beneath it.
    void indented(const std::function<void()>& line, int outerIndent)
    {
        const Scanner::Nested nested(m_scanner);
        m_scanner.expect(":");
        m_scanner.endLine();
        while (m_scanner.indent() > outerIndent) {
            if (m_scanner.acceptWord("pass"))
                m_scanner.endLine();
            else
                line();
        }
    }

    Class classDefinition()
    {
        Class definition;
        if (m_scanner.accept("("))
            m_scanner.items(")", [&] { definition.base = m_scanner.word(); });
        indented([&] { classMember(definition); }, m_scanner.indent());
        return definition;
    }

    void classMember(Class& definition)
    {
        if (m_scanner.acceptWord("def")) {
            addFunction(definition.methods);
            return;
        }
        const Expression target = expression();
        // A field whose name is no identifier is written `__annotations__["0"] = Type`.
        const bool isQuoted = target.kind == Kind::Subscript && target.operands.size() == 2;
        if (m_scanner.accept(isQuoted ? "=" : ":"))
            definition.fields.push_back({isQuoted ? target.operands[1].text : target.text, expression()});
        if (m_scanner.accept("="))
            definition.constants[target.text] = expression();
        m_scanner.endLine();
    }

    void addFunction(std::map<std::string, Function>& functions)
    {
        Function function{.name = m_scanner.word(), .origins = &m_origins};
        m_scanner.expect("(");
        m_scanner.items(")", [&] {
            Parameter& parameter = function.parameters.emplace_back(Parameter{m_scanner.word()});
            if (m_scanner.accept(":"))
                parameter.type = expression();
            if (m_scanner.accept("="))
                parameter.fallback = expression();
        });
        if (m_scanner.accept("->"))
            expression();
        function.body = suite();
        const std::string name = function.name;
        functions[name] = std::move(function);
    }

    Statements suite()
    {
        Statements statements;
        indented([&] { statements.push_back(statement()); }, m_scanner.indent());
        return statements;
    }

    Statement statement()
    {
        Statement result{.offset = m_scanner.offset()};
        const int indent = m_scanner.indent();
        if (m_scanner.acceptWord("if")) {
            result.kind = Statement::Kind::If;
            result.values = {expression()};
            result.body = suite();
            if (m_scanner.indent() == indent && m_scanner.acceptWord("else"))
                result.otherwise = suite();
        } else if (m_scanner.acceptWord("for")) {
            result.kind = Statement::Kind::Loop;
            result.targets = {Expression::name(m_scanner.word())};
            m_scanner.expect("in");
            m_scanner.expect("range");
            result.values = {expression(), Expression::name("True")};
            result.body = suite();
        } else if (m_scanner.acceptWord("while")) {
            result.kind = Statement::Kind::Loop;
            result.values = {Expression::name("None"), expression()};
            result.body = suite();
        } else if (m_scanner.acceptWord("with")) {
            result.kind = Statement::Kind::With;
            result.values = {expression()};
            if (m_scanner.acceptWord("as"))
                result.targets = {expression()};
            result.body = suite();
        } else if (m_scanner.acceptWord("def")) {
            closure(result);
        } else {
            simpleStatement(result);
        }
        return result;
    }

    /// What `torch.jit.fork` writes. It is refused only if it is reached.
    void closure(Statement& result)
    {
        std::map<std::string, Function> ignored;
        addFunction(ignored);
        result.values = {{.kind = Kind::Call, .operands = {Expression::name("fork")}, .offset = result.offset}};
    }

    void simpleStatement(Statement& result)
    {
        if (m_scanner.acceptWord("return")) {
            result.kind = Statement::Kind::Return;
            result.values = {bareTuple()};
        } else if (m_scanner.acceptWord("del")) {
            Expression call = expression();
            call.kind = Kind::Call;
            call.operands.insert(call.operands.begin(), {.kind = Kind::Global, .text = "torch.Delete"});
            result.values = {std::move(call)};
        } else {
            assignment(result);
        }
        m_scanner.endLine();
    }

    void assignment(Statement& result)
    {
        Expression left = bareTuple();
        if (m_scanner.accept(":"))
            expression();
        if (!m_scanner.accept("=")) {
            result.values = {std::move(left)};
            return;
        }
        result.kind = left.kind == Kind::Tuple ? Statement::Kind::Unpack : Statement::Kind::Assign;
        result.targets = left.kind == Kind::Tuple ? std::move(left.operands) : std::vector{left};
        result.values = {bareTuple()};
    }

    /// An expression, or several with commas and no brackets.
    Expression bareTuple()
    {
        Expression first = expression();
        if (m_scanner.peek() != ',')
            return first;
        Expression tuple{.kind = Kind::Tuple, .operands = {std::move(first)}};
        while (m_scanner.accept(",") && m_scanner.peek() != '=' && !m_scanner.atLineEnd())
            tuple.operands.push_back(expression());
        return tuple;
    }

    Expression expression()
    {
        const Scanner::Nested nested(m_scanner);
        return suffixed(atom());
    }

    Expression suffixed(Expression inner)
    {
        const Scanner::Nested nested(m_scanner);
        Expression outer{.offset = m_scanner.offset()};
        if (m_scanner.accept(".")) {
            outer.kind = Kind::Attribute;
            outer.text = m_scanner.word();
        } else if (m_scanner.accept("[")) {
            outer.kind = Kind::Subscript;
            m_scanner.items("]", [&] { outer.operands.push_back(expression()); });
        } else if (m_scanner.accept("(")) {
            outer.kind = Kind::Call;
            m_scanner.items(")", [&] { argument(outer); });
        } else {
            return inner;
        }
        outer.operands.insert(outer.operands.begin(), std::move(inner));
        return suffixed(std::move(outer));
    }

    void argument(Expression& call)
    {
        if (std::string keyword = m_scanner.acceptKeyword(); !keyword.empty())
            call.keywords.push_back(std::move(keyword));
        else if (!call.keywords.empty())
            m_scanner.refuse("a keyword");
        call.operands.push_back(expression());
    }

    Expression atom()
    {
        if (std::optional<Expression> literal = m_scanner.literal())
            return std::move(*literal);
        Expression result{.offset = m_scanner.offset()};
        const auto addOperand = [&] { result.operands.push_back(expression()); };
        if (m_scanner.accept("[")) {
            result.kind = Kind::List;
            m_scanner.items("]", addOperand);
        } else if (m_scanner.accept("{")) {
            result.kind = Kind::Dict;
            m_scanner.items("}", [&] {
                addOperand();
                m_scanner.expect(":");
                addOperand();
            });
        } else if (m_scanner.accept("(")) {
            bool hasComma = false;
            m_scanner.items(")", [&] {
                addOperand();
                hasComma = hasComma || m_scanner.peek() == ',';
            });
            if (result.operands.size() == 1 && !hasComma)
                return std::move(result.operands[0]);
            result.kind = Kind::Tuple;
        } else {
            result.text = m_scanner.word();
            const bool isRoot = result.text == "torch" || result.text == "ops" || result.text == "__torch__" ||
                                result.text == "CONSTANTS";
            if (isRoot && m_scanner.peek() == '.') {
                result.kind = Kind::Global;
                result.text += m_scanner.word(".");
            }
        }
        return result;
    }

    Scanner m_scanner;
    const SourceMap& m_origins;
};

} // namespace

CodeFile parseCode(std::string_view text, const SourceMap& origins)
{
    return CodeParser(text, origins).file();
}

} // namespace backstep::script
