#include "core/base/Error.h"
#include "core/formats/torch/script/Scanner.h"

#include <charconv>

namespace backstep::script {
namespace {

/// One line of printed IR, with the blocks beneath it.
struct PrintedNode {
    struct Block {
        std::vector<Expression> inputs;
        Statements body;
        std::vector<Expression> outputs;
    };

    std::vector<Expression> results;
    /// Of the first result.
    Expression type;
    std::string op;
    std::map<std::string, Expression> attributes;
    std::vector<Expression> operands;
    std::vector<Block> blocks;
    std::size_t offset = 0;
};

Expression composite(Expression::Kind kind, std::vector<Expression> operands, std::size_t offset = 0)
{
    return {.kind = kind, .operands = std::move(operands), .offset = offset};
}

Expression genericType(const std::string& head, std::vector<Expression> arguments)
{
    arguments.insert(arguments.begin(), Expression::name(head));
    return composite(Expression::Kind::Subscript, std::move(arguments));
}

Expression callAt(const PrintedNode& node, Expression callee, std::vector<Expression> arguments)
{
    arguments.insert(arguments.begin(), std::move(callee));
    return composite(Expression::Kind::Call, std::move(arguments), node.offset);
}

Statement parallelAssignment(std::vector<Expression> targets, std::vector<Expression> values, std::size_t offset)
{
    return {.kind = Statement::Kind::Unpack,
            .targets = std::move(targets),
            .values = {composite(Expression::Kind::Tuple, std::move(values))},
            .offset = offset};
}

/// Printed IR writes a bool as 0 or 1, and may write a whole float without its point.
Expression constantOfType(Expression value, const Expression& type)
{
    for (Expression& element : value.operands)
        element = constantOfType(element, type.typeArguments().empty() ? Expression() : type.typeArguments()[0]);
    if (value.kind == Expression::Kind::Int && type.isName("bool"))
        return Expression::name(value.integer != 0 ? "True" : "False");
    if (value.kind == Expression::Kind::Int && type.isName("float"))
        value.kind = Expression::Kind::Float;
    return value;
}

Expression constantOf(const PrintedNode& node)
{
    if (node.attributes.contains("name"))
        return {.kind = Expression::Kind::String, .text = node.attributes.at("name").text};
    if (!node.attributes.contains("value"))
        return Expression::name("None");
    const Expression& value = node.attributes.at("value");
    if (node.type.head() != "Tensor")
        return constantOfType(value, node.type);
    const Expression name{.kind = Expression::Kind::String, .text = node.results.at(0).text};
    return callAt(node, Expression::name("printed_tensor"), {node.type, value.isName("Tensor") ? name : value});
}

Expression attributeOf(const PrintedNode& node)
{
    if (node.operands.empty() || !node.attributes.contains("name"))
        fail("{} lacks its object or its name", node.op);
    return {.kind = Expression::Kind::Attribute,
            .text = node.attributes.at("name").text,
            .operands = {node.operands[0]},
            .offset = node.offset};
}

Expression valueOf(const PrintedNode& node)
{
    using Kind = Expression::Kind;
    static const std::map<std::string_view, Kind> containers{{"prim::ListConstruct", Kind::List},
                                                             {"prim::TupleConstruct", Kind::Tuple},
                                                             {"prim::DictConstruct", Kind::Dict},
                                                             {"prim::TupleIndex", Kind::Subscript}};
    std::vector<Expression> operands = node.operands;
    if (containers.contains(node.op) && (node.op != "prim::TupleIndex" || operands.size() == 2))
        return composite(containers.at(node.op), operands, node.offset);
    if (node.op == "prim::Constant")
        return constantOf(node);
    if (node.op == "prim::GetAttr") {
        const Expression name{.kind = Kind::String, .text = attributeOf(node).text};
        return callAt(node, Expression::name("printed_attribute"), {node.type, operands[0], name});
    }
    if (node.op == "prim::CallMethod" || node.op == "prim::CallFunction")
        fail("it calls code that it does not hold; print `model.inlined_graph` instead of `model.graph`");
    if (node.op == "prim::Uninitialized")
        return callAt(node, Expression::name("uninitialized"), {node.type});
    if (node.op == "prim::unchecked_cast") {
        operands.insert(operands.begin(), node.type);
        return callAt(node, Expression::name("unchecked_cast"), operands);
    }
    if (node.op == "prim::isinstance" && node.attributes.contains("types")) {
        operands.push_back(composite(Kind::Tuple, node.attributes.at("types").operands));
        return callAt(node, Expression::name("isinstance"), operands);
    }
    return callAt(node, {.kind = Kind::Global, .text = node.op}, operands);
}

void lowerBranches(PrintedNode& node, Statements& statements)
{
    if (node.operands.size() != 1 || node.blocks.size() != 2)
        fail("prim::If needs one operand and two blocks");
    for (PrintedNode::Block& block : node.blocks)
        block.body.push_back(parallelAssignment(node.results, block.outputs, node.offset));
    statements.push_back({.kind = Statement::Kind::If,
                          .values = node.operands,
                          .body = std::move(node.blocks[0].body),
                          .otherwise = std::move(node.blocks[1].body),
                          .offset = node.offset});
}

void lowerLoop(PrintedNode& node, Statements& statements)
{
    if (node.operands.size() < 2 || node.blocks.size() != 1 || node.blocks[0].inputs.empty())
        fail("prim::Loop needs a limit, a condition and one block");
    PrintedNode::Block& block = node.blocks[0];
    const Expression counter = block.inputs[0];
    // The condition takes the counter's place among the carried values.
    std::vector<Expression> carried = block.inputs;
    carried[0] = Expression::name("_" + counter.text);
    statements.push_back(parallelAssignment(carried, {node.operands.begin() + 1, node.operands.end()}, node.offset));
    block.body.push_back(parallelAssignment(carried, block.outputs, node.offset));
    statements.push_back({.kind = Statement::Kind::Loop,
                          .targets = {counter},
                          .values = {node.operands[0], carried[0]},
                          .body = std::move(block.body),
                          .offset = node.offset});
    statements.push_back(parallelAssignment(node.results, {carried.begin() + 1, carried.end()}, node.offset));
}

void lowerNode(PrintedNode& node, Statements& statements)
{
    Statement statement{.targets = node.results, .offset = node.offset};
    if (node.op == "prim::If") {
        lowerBranches(node, statements);
        return;
    }
    if (node.op == "prim::Loop") {
        lowerLoop(node, statements);
        return;
    }
    if (!node.blocks.empty())
        fail("{} is not supported", node.op);
    const bool unpacks = node.op == "prim::ListUnpack" || node.op == "prim::TupleUnpack";
    if (unpacks || node.results.size() > 1)
        statement.kind = Statement::Kind::Unpack;
    if (node.op == "prim::SetAttr")
        statement.targets = {attributeOf(node)};
    const bool passesOn = (unpacks || node.op == "prim::SetAttr") && !node.operands.empty();
    statement.values = {passesOn ? node.operands.back() : valueOf(node)};
    statements.push_back(std::move(statement));
}

class IrParser {
public:
    IrParser(std::string_view text, SourceMap& origins) : m_scanner(text), m_origins(origins) {}

    Function graph()
    {
        Function function{.name = "forward", .origins = &m_origins};
        m_scanner.expect("graph");
        m_scanner.expect("(");
        m_scanner.items(")", [&] { function.parameters.push_back(declaration()); });
        m_scanner.expect(":");
        m_scanner.endLine();
        while (!m_scanner.acceptWord("return"))
            node(function.body);
        function.body.push_back({.kind = Statement::Kind::Return, .offset = m_scanner.offset()});
        function.body.back().values = {composite(Expression::Kind::Tuple, operands())};
        return function;
    }

private:
    Expression variable()
    {
        m_scanner.expect("%");
        return Expression::name('%' + m_scanner.word("."));
    }

    std::vector<Expression> operands()
    {
        std::vector<Expression> variables;
        m_scanner.expect("(");
        m_scanner.items(")", [&] { variables.push_back(variable()); });
        return variables;
    }

    Parameter declaration()
    {
        std::string name = variable().text;
        return {std::move(name), m_scanner.accept(":") ? type() : Expression::name("Tensor")};
    }

    /// Gives `Tensor[Float, 2]` for "Float(3, *, strides=[4, 1], device=cpu)".
    Expression tensorType(const std::string& dtype)
    {
        Expression rank{.kind = Expression::Kind::Int};
        m_scanner.items(")", [&] {
            rank.integer += m_scanner.acceptKeyword().empty() ? 1 : 0;
            if (m_scanner.accept("["))
                m_scanner.items("]", [&] { m_scanner.word("*"); });
            else
                m_scanner.word("*:");
        });
        return genericType("Tensor", {Expression::name(dtype), rank});
    }

    Expression type()
    {
        const std::string head = m_scanner.peek() == '(' ? "Tuple" : m_scanner.word(".");
        if (!m_scanner.accept("("))
            return typeSuffixes(Expression::name(head));
        if (head != "Tuple" && head != "Dict" && head != "Union" && head != "NamedTuple" && head != "Future")
            return typeSuffixes(tensorType(head));
        std::vector<Expression> arguments;
        m_scanner.items(")", [&] {
            arguments.push_back(type());
            if (m_scanner.accept(":"))
                arguments.back() = type();
        });
        return typeSuffixes(genericType(head == "NamedTuple" ? "Tuple" : head, std::move(arguments)));
    }

    Expression typeSuffixes(Expression inner)
    {
        const Scanner::Nested nested(m_scanner);
        if (m_scanner.accept("[]"))
            return typeSuffixes(genericType("List", {std::move(inner)}));
        return m_scanner.accept("?") ? typeSuffixes(genericType("Optional", {std::move(inner)})) : inner;
    }

    /// The name "Tensor" stands for elements that are left out, or printed with fewer digits than they have.
    Expression attributeValue()
    {
        if (m_scanner.accept("<Tensor>"))
            return Expression::name("Tensor");
        const bool isScalarTensor = m_scanner.accept("{");
        if (std::optional<Expression> literal = m_scanner.literal()) {
            if (isScalarTensor ? m_scanner.accept("}") : m_scanner.peek() == ']' || m_scanner.peek() == ',')
                return std::move(*literal);
            while (m_scanner.literal()) {
            }
            m_scanner.expect("[");
            m_scanner.word(" {},");
            m_scanner.expect("]");
            return Expression::name("Tensor");
        }
        Expression list{.kind = m_scanner.peek() == '(' ? Expression::Kind::Tuple : Expression::Kind::List};
        if (m_scanner.acceptWord("annotate")) {
            m_scanner.expect("(");
            m_scanner.word("[]");
            m_scanner.expect(",");
            list = attributeValue();
            m_scanner.expect(")");
        } else if (m_scanner.accept("[") || m_scanner.accept("(")) {
            m_scanner.items(list.kind == Expression::Kind::List ? "]" : ")",
                            [&] { list.operands.push_back(attributeValue()); });
        } else {
            return type();
        }
        return list;
    }

    /// The line ends in "# file:line:column", or not.
    void locate(std::size_t offset, std::string_view rest)
    {
        Place place;
        if (const std::size_t start = rest.find("# "); start != std::string_view::npos) {
            const std::string_view comment = rest.substr(start + 2, rest.rfind(':') - start - 2);
            const std::string_view line = comment.substr(comment.rfind(':') + 1);
            place.file = comment.substr(0, comment.rfind(':'));
            std::from_chars(line.begin(), line.end(), place.line);
        }
        m_origins.add(offset, place.line > 0 ? place : Place());
    }

    PrintedNode::Block block()
    {
        const Scanner::Nested nested(m_scanner);
        PrintedNode::Block result;
        m_scanner.word();
        m_scanner.expect("(");
        m_scanner.items(")", [&] { result.inputs.push_back(Expression::name(declaration().name)); });
        m_scanner.expect(":");
        m_scanner.endLine();
        while (!m_scanner.accept("->"))
            node(result.body);
        result.outputs = operands();
        m_scanner.endLine();
        return result;
    }

    void node(Statements& statements)
    {
        PrintedNode node{.offset = m_scanner.offset()};
        while (!m_scanner.accept("=")) {
            Parameter result = declaration();
            if (node.results.empty())
                node.type = std::move(result.type);
            node.results.push_back(Expression::name(result.name));
            m_scanner.accept(",");
        }
        node.op = m_scanner.word(":");
        if (m_scanner.accept("[")) {
            m_scanner.items("]", [&] {
                const std::string name = m_scanner.acceptKeyword();
                node.attributes[name] = attributeValue();
            });
        }
        node.operands = operands();
        locate(node.offset, m_scanner.restOfLine());
        m_scanner.endLine();
        while (m_scanner.peek() == 'b')
            node.blocks.push_back(block());
        if (node.op == "prim::Constant" && node.results.empty())
            m_scanner.refuse("a constant with a result");
        lowerNode(node, statements);
    }

    Scanner m_scanner;
    SourceMap& m_origins;
};

} // namespace

Function parsePrintedIr(std::string_view text, SourceMap& origins)
{
    return IrParser(text, origins).graph();
}

} // namespace backstep::script
