#include "core/ir/Frames.h"
#include "core/ir/Text.h"
#include "core/ir/text/Spelling.h"

#include <fmt/format.h>

namespace backstep {
namespace {

std::string spellOperand(const Value* value)
{
    return value->node() ? "%" + spellName(value->name()) : value->name();
}

std::string spellDefinition(const Value* value)
{
    return value->type() == Type() ? spellOperand(value) : spellOperand(value) + ": " + spellType(value->type());
}

std::vector<std::string> spellEach(const std::vector<Value*>& values, std::string (*spell)(const Value*))
{
    std::vector<std::string> spellings;
    std::ranges::transform(values, std::back_inserter(spellings), spell);
    return spellings;
}

std::string spellProvenance(const Provenance& provenance)
{
    std::string text;
    if (!provenance.sourceOp.empty())
        text += " from " + spellWord(provenance.sourceOp);
    if (!provenance.modulePath.empty())
        text += " in " + spellWord(provenance.modulePath);
    if (!provenance.file.empty() || provenance.line != 0)
        text += " at " + spellString(provenance.file);
    if (provenance.line != 0)
        text += fmt::format(":{}", provenance.line);
    return text;
}

/// Such as "tanh.3", on a node that the name of its result identifies as well.
bool hasGenericName(const Node& node)
{
    const std::string& name = node.name();
    const bool isNumbered = name.starts_with(node.op() + ".") &&
                            name.find_first_not_of("0123456789", node.op().size() + 1) == std::string::npos;
    return !node.outputs().empty() && (name == node.op() || isNumbered);
}

class Printer {
public:
    explicit Printer(const PrintOptions& options) : m_options(options) {}

    std::string print(const Graph& graph)
    {
        m_text =
            fmt::format("bir {}\n\ngraph {}(", graphTextVersion, graph.name().empty() ? "" : spellWord(graph.name()));
        for (const Value* input : graph.root()->inputs())
            m_text += "\n    " + spellInput(*input) + ",";
        m_text += graph.root()->inputs().empty() ? ")" : "\n)";
        printBlock(*graph.root(), "");
        return std::move(m_text);
    }

    std::string print(const Node& node)
    {
        printNode(node, "");
        return std::move(m_text);
    }

private:
    std::string spellLiteral(const Tensor& tensor, const Type& declared, const std::string& indent) const
    {
        const DType dtype = tensor.dtype();
        const bool isImplied = declared.dtype
                                   ? declared.dtype == dtype
                                   : dtype == DType::Float32 || dtype == DType::Int64 || dtype == DType::Bool;
        return tensor.rank() == 0 && isImplied ? spellScalar(tensor)
                                               : spellTensor(tensor, m_options.elideAbove, indent + "    ");
    }

    std::string spellInput(const Value& input) const
    {
        const std::optional<Stored>& stored = input.stored();
        if (!stored)
            return spellDefinition(&input);
        const bool isImplied = input.type() == Type::tensor(stored->tensor.dtype(), stored->tensor.sizes());
        const std::string_view ofInput = m_options.examples.contains(input.id()) ? "example " : "";
        return fmt::format("{}{}{}{} = {}", stored->isFrozen ? "frozen " : "", stored->isParameter ? "param " : ofInput,
                           spellOperand(&input), isImplied ? "" : ": " + spellType(input.type()),
                           spellLiteral(stored->tensor, isImplied ? Type() : input.type(), "    "));
    }

    std::string spellCall(const Node& node, const std::string& indent) const
    {
        const bool isPlain = node.inputs().empty() && node.outputs().size() == 1 && node.attributes().size() == 1;
        if (const Tensor* literal = isPlain ? node.output()->literal() : nullptr)
            return spellLiteral(*literal, node.output()->type(), indent);
        std::vector<std::string> arguments = spellEach(node.inputs(), spellOperand);
        for (const auto& [name, attribute] : node.attributes()) {
            const Tensor* tensor = std::get_if<Tensor>(&attribute);
            arguments.push_back(spellWord(name) + "=" +
                                (tensor ? spellTensor(*tensor, m_options.elideAbove) : formatAttribute(attribute)));
        }
        const std::string op = node.op() == "return" ? spellString(node.op()) : spellWord(node.op());
        return fmt::format("{}({})", op, fmt::join(arguments, ", "));
    }

    /// Counts the names that are.
    bool isNameImplied(const Node& node)
    {
        if (m_options.isTerse)
            return hasGenericName(node);
        int& unnamed = m_unnamedCounts[node.op()];
        const bool isImplied = node.name() == impliedNodeName(node.op(), unnamed);
        unnamed += isImplied ? 1 : 0;
        return isImplied;
    }

    void printNode(const Node& node, const std::string& indent)
    {
        m_text += indent;
        if (!node.outputs().empty())
            m_text += fmt::format("{} = ", fmt::join(spellEach(node.outputs(), spellDefinition), ", "));
        m_text += spellCall(node, indent);
        if (!isNameImplied(node))
            m_text += " @" + spellName(node.name());
        if (!m_options.isTerse)
            m_text += spellProvenance(node.provenance());
        if (!node.blocks().empty())
            printBlocksOf(node, indent);
        m_text += '\n';
    }

    void printBlocksOf(const Node& node, const std::string& indent)
    {
        const std::string inner = indent + "    ";
        m_text += " {\n";
        for (int index = 0; index < countOf(node.blocks()); ++index) {
            const Block& block = *node.blocks()[index];
            m_text.append(inner).append(findFrameKind(node.op())->blocks[index].label);
            if (node.op() != op::If)
                m_text += fmt::format("({})", fmt::join(spellEach(block.inputs(), spellDefinition), ", "));
            printBlock(block, inner);
        }
        m_text += indent + "}";
    }

    void printBlock(const Block& block, const std::string& indent)
    {
        const std::string inner = indent + "    ";
        m_text += " {\n";
        for (const Node* node : block.nodes())
            printNode(*node, inner);
        if (!block.outputs().empty())
            m_text += fmt::format("{}return {}\n", inner, fmt::join(spellEach(block.outputs(), spellOperand), ", "));
        m_text += indent + "}\n";
    }

    PrintOptions m_options;
    std::string m_text;
    /// By operator.
    std::map<std::string, int> m_unnamedCounts;
};

} // namespace

std::string printGraph(const Graph& graph, const PrintOptions& options)
{
    return Printer(options).print(graph);
}

std::string printNode(const Node& node, const PrintOptions& options)
{
    return Printer(options).print(node);
}

} // namespace backstep
