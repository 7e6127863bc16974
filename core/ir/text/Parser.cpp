#include "core/base/Error.h"
#include "core/ir/NameTable.h"
#include "core/ir/Ports.h"
#include "core/ir/Text.h"
#include "core/ir/text/Spelling.h"
#include "core/ir/text/Terms.h"

namespace backstep {
namespace {

using TokenKind = TextToken::Kind;

struct Definition {
    TextToken name;
    std::optional<Type> type;

    std::optional<DType> dtype() const { return type ? type->dtype : std::nullopt; }
};
using Definitions = std::vector<Definition>;

class GraphParser {
public:
    GraphParser(std::string_view text, std::string_view fileName, ExcerptRules rules = {})
        : m_lexer(text, fileName), m_rules(std::move(rules))
    {
    }

    std::unique_ptr<Graph> parseStatements()
    {
        // The outermost scope is for what the statements read from around them.
        m_scopes.resize(2);
        while (m_lexer.peek().kind != TokenKind::End)
            readStatement(*m_graph->root());
        assignNames();
        return std::move(m_graph);
    }

    std::unique_ptr<Graph> parse()
    {
        readVersion();
        m_lexer.expect("graph");
        if (m_lexer.peek().isWordOrString())
            m_graph->setName(m_lexer.textOf(m_lexer.next()));
        m_scopes.emplace_back();
        m_lexer.expect("(");
        m_lexer.readItems(")", [&] { readGraphInput(); });
        for (Value* output : readBody(*m_graph->root()))
            m_graph->root()->registerOutput(output);
        m_lexer.expect(TokenKind::End, "nothing after the graph");
        assignNames();
        return std::move(m_graph);
    }

    const std::set<ValueId>& examples() const { return m_examples; }

private:
    struct WrittenName {
        Value* value;
        std::string name;
        bool isInPredicate;
        std::string_view::iterator place;
    };

    void readVersion()
    {
        if (!m_lexer.accept("bir"))
            return;
        const TextToken token = m_lexer.peek();
        if (const int version = readSmallInteger(m_lexer); version < 1 || version > graphTextVersion)
            m_lexer.failAt(token,
                           fmt::format("this is version {} of graph text, and this Backstep reads up to version {}",
                                       version, graphTextVersion));
    }

    /// For the tensors in the definition of `name`.
    ElisionFiller fillerFor(const TextToken& name) const
    {
        if (!m_rules.findElided)
            return {};
        return
            [this, name](DType dtype, DimsRef sizes) { return m_rules.findElided(m_lexer.textOf(name), dtype, sizes); };
    }

    Definition readDefinition()
    {
        Definition definition{m_lexer.expect(TokenKind::ValueName, "a name such as %x")};
        if (m_lexer.accept(":"))
            definition.type = readType(m_lexer);
        return definition;
    }

    void define(const Definition& definition, Value* value)
    {
        std::string name = m_lexer.textOf(definition.name);
        if (!m_scopes.back().emplace(name, value).second)
            m_lexer.failAt(definition.name, fmt::format("{} is defined twice in this block", definition.name.spelling));
        value->setType(definition.type.value_or(Type()));
        m_written.push_back(
            {value, std::move(name), isPredicate(*value->node()->block()), definition.name.spelling.begin()});
    }

    void readGraphInput()
    {
        const bool isExample = m_lexer.accept("example");
        const bool isFrozen = !isExample && m_lexer.accept("frozen");
        const bool isParameter = !isExample && m_lexer.accept("param");
        Definition definition = readDefinition();
        Value* input = m_graph->root()->addInput(provisionalName);
        if (m_lexer.accept("=")) {
            const Tensor tensor = readTensor(m_lexer, definition.dtype(), fillerFor(definition.name));
            definition.type = definition.type.value_or(Type::tensor(tensor.dtype(), tensor.sizes()));
            input->setStored(Stored{tensor, isParameter, isFrozen});
        } else if (isFrozen || isParameter || isExample) {
            m_lexer.failExpecting(isExample ? "'=' and the example's tensor" : "'=' and the parameter's tensor");
        }
        if (isExample)
            m_examples.insert(input->id());
        define(definition, input);
    }

    /// Returns the block's outputs.
    std::vector<Value*> readBody(Block& block)
    {
        m_lexer.expect("{");
        while (!m_lexer.peek().is("return") && !m_lexer.peek().is("}"))
            readStatement(block);
        m_lexer.accept("return");
        std::vector<Value*> outputs;
        m_lexer.readItems("}", [&] { outputs.push_back(readOperand(block)); });
        return outputs;
    }

    bool isAtCall() const { return m_lexer.peek().isWordOrString() && m_lexer.peekSecond().is("("); }

    void readStatement(Block& block)
    {
        Definitions results;
        if (!isAtCall()) {
            if (m_lexer.peek().kind != TokenKind::ValueName)
                m_lexer.failExpecting("a node such as %y = tanh(%x), 'return' or '}'");
            m_lexer.readItems("=", [&] { results.push_back(readDefinition()); });
        }
        m_filler = results.empty() ? ElisionFiller() : fillerFor(results[0].name);
        const Node* node = readNode(block, countOf(results), results.empty() ? std::nullopt : results[0].dtype());
        for (int position = 0; position < countOf(results); ++position)
            define(results[position], node->output(position));
    }

    Value* readOperand(Block& block)
    {
        if (m_lexer.peek().kind == TokenKind::ValueName)
            return lookUp(m_lexer.next());
        if (!isAtCall() && m_lexer.accept("missing"))
            return m_graph->missing();
        if (!isAtCall() && m_lexer.accept("none"))
            return m_graph->none();
        if (!isAtCall() && !startsTensor(m_lexer.peek()))
            m_lexer.failExpecting("a value such as %x, a literal or a call");
        return m_unnamedValues.emplace_back(readNode(block, 1, std::nullopt)->output());
    }

    Value* lookUp(const TextToken& token)
    {
        const std::string name = m_lexer.textOf(token);
        for (auto scope = m_scopes.rbegin(); scope != m_scopes.rend(); ++scope) {
            if (const auto found = scope->find(name); found != scope->end())
                return found->second;
        }
        if (!m_rules.mayRead || !m_rules.mayRead(name))
            m_lexer.failAt(token, fmt::format("{} is not defined here", token.spelling));
        Value* input = m_graph->root()->addInput(provisionalName);
        input->setImportedName(name);
        return m_scopes.front()[name] = input;
    }

    Node* readNode(Block& block, int outputCount, std::optional<DType> literalType)
    {
        m_lexer.requireDepth(++m_depth);
        const TextToken start = m_lexer.peek();
        if (!isAtCall() && !startsTensor(start))
            m_lexer.failExpecting("a call such as tanh(%x), or a literal");
        Node* node = isAtCall()
                         ? readCall(block, outputCount)
                         : block.append(op::Constant, {}, {{"value", readTensor(m_lexer, literalType, m_filler)}});
        if (countOf(node->outputs()) != outputCount)
            m_lexer.failAt(start, fmt::format("this gives {} results, not {}", node->outputs().size(), outputCount));
        for (Value* output : node->outputs())
            output->setName(provisionalName);
        readNameAndProvenance(*node);
        if (!node->blocks().empty())
            readBlocks(*node);
        --m_depth;
        return node;
    }

    Node* readCall(Block& block, int outputCount)
    {
        const TextToken start = m_lexer.next();
        const std::string op = m_lexer.textOf(start);
        std::vector<Value*> inputs;
        Attributes attributes;
        m_lexer.expect("(");
        m_lexer.readItems(")", [&] {
            if (m_lexer.peek().isWordOrString() && m_lexer.peekSecond().is("="))
                readNamedAttribute(attributes);
            else
                inputs.push_back(readOperand(block));
        });
        try {
            return block.append(op, inputs, std::move(attributes), outputCount);
        } catch (const Error& error) {
            m_lexer.failAt(start, error.what());
        }
    }

    void readNamedAttribute(Attributes& attributes)
    {
        const TextToken token = m_lexer.next();
        const std::string name = m_lexer.textOf(token);
        m_lexer.expect("=");
        if (!attributes.emplace(name, readAttribute(m_lexer, m_filler)).second)
            m_lexer.failAt(token, fmt::format("the attribute {} is given twice", token.spelling));
    }

    void readNameAndProvenance(Node& node)
    {
        if (m_lexer.peek().kind == TokenKind::NodeName)
            node.setName(m_lexer.textOf(m_lexer.next()));
        else
            m_unnamedNodes.emplace_back(&node)->setName(provisionalName);

        const auto accept = [&](std::string_view word) { return !isAtCall() && m_lexer.accept(word); };
        Provenance provenance;
        if (accept("from"))
            provenance.sourceOp = m_lexer.expectWord("the name of an operator");
        if (accept("in"))
            provenance.modulePath = m_lexer.expectWord("the path of a module");
        if (accept("at")) {
            provenance.file = m_lexer.expectWord("the name of a file");
            provenance.line = m_lexer.accept(":") ? readSmallInteger(m_lexer) : 0;
        }
        node.setProvenance(std::move(provenance));
    }

    void readBlocks(const Node& node)
    {
        m_lexer.expect("{");
        const std::size_t outerScopes = m_scopes.size();
        for (int index = 0; const FrameKind::BlockKind& kind : findFrameKind(node.op())->blocks) {
            readBlock(*node.blocks()[index++], kind.label);
            // The backward block sees the names of the forward block.
            if (kind.role != BlockRole::Forward)
                m_scopes.resize(outerScopes);
        }
        m_lexer.expect("}");
    }

    void readBlock(Block& block, std::string_view label)
    {
        const TextToken start = m_lexer.expect(label);
        const auto requireCount = [&](std::string_view verb, std::size_t wanted, std::size_t written) {
            if (wanted != written)
                m_lexer.failAt(start, fmt::format("'{}' must {} {} here, not {}", label, verb,
                                                  wanted == 1 ? "1 value" : fmt::format("{} values", wanted), written));
        };
        Definitions inputs;
        if (m_lexer.accept("("))
            m_lexer.readItems(")", [&] { inputs.push_back(readDefinition()); });
        requireCount("take", block.inputs().size(), inputs.size());
        m_scopes.emplace_back();
        for (int position = 0; position < countOf(inputs); ++position)
            define(inputs[position], block.inputs()[position]);
        const std::vector<Value*> outputs = readBody(block);
        requireCount("return", block.outputs().size(), outputs.size());
        for (int position = 0; position < countOf(outputs); ++position)
            block.replaceOutput(position, outputs[position]);
    }

    /// Blocks may reuse a name, but the graph may not. The first in the text keeps it, and predicates come last,
    /// since a carried value is usually looked at in the body.
    void assignNames()
    {
        if (m_rules.leavesUnnamed) {
            m_unnamedNodes.clear();
            m_unnamedValues.clear();
        }
        std::map<std::string, int> counts;
        for (Node* node : m_unnamedNodes) {
            std::string name = impliedNodeName(node->op(), counts[node->op()]++);
            while (m_graph->findNode(name))
                name = impliedNodeName(node->op(), counts[node->op()]++);
            node->setName(name);
        }
        std::ranges::sort(m_written, {},
                          [](const WrittenName& each) { return std::pair(each.isInPredicate, each.place); });
        for (const WrittenName& written : m_written)
            written.value->setImportedName(written.name);
        for (Value* value : m_unnamedValues)
            value->setName({});
    }

    TextLexer m_lexer;
    ExcerptRules m_rules;
    std::set<ValueId> m_examples;
    /// For the statement being read.
    ElisionFiller m_filler;
    std::unique_ptr<Graph> m_graph = std::make_unique<Graph>();
    /// Innermost last.
    std::vector<std::unordered_map<std::string, Value*>> m_scopes;
    int m_depth = 0;
    std::vector<WrittenName> m_written;
    std::vector<Value*> m_unnamedValues;
    std::vector<Node*> m_unnamedNodes;
};

} // namespace

std::unique_ptr<Graph> parseGraph(std::string_view text, std::string_view fileName, std::set<ValueId>* examples)
{
    GraphParser parser(text, fileName);
    std::unique_ptr<Graph> graph = parser.parse();
    if (examples)
        *examples = parser.examples();
    return graph;
}

std::unique_ptr<Graph> parseExcerpt(std::string_view text, const ExcerptRules& rules)
{
    if (rules.mayRead && !isWholeGraph(text))
        return GraphParser(text, "<text>", rules).parseStatements();
    return GraphParser(text, "<text>", {nullptr, rules.findElided, rules.leavesUnnamed}).parse();
}

bool isWholeGraph(std::string_view text)
{
    const TextLexer lexer(text, "<text>");
    return lexer.peek().is("bir") || lexer.peek().is("graph");
}

} // namespace backstep
