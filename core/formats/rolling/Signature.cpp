#include "core/formats/rolling/Signature.h"

#include <fmt/format.h>

#include <unordered_map>

namespace backstep::rolling {
namespace {

void collectParts(Node& node, std::vector<Node*>& parts)
{
    parts.push_back(&node);
    for (const Block* block : node.blocks()) {
        parts.push_back(block->paramNode());
        for (Node* inner : block->nodes()) {
            if (!isConstant(*inner))
                collectParts(*inner, parts);
        }
        parts.push_back(block->returnNode());
    }
}

/// Numbers the values that are defined within the first part.
std::unordered_map<const Value*, int> innerValuesOf(const std::vector<Node*>& parts)
{
    std::unordered_map<const Value*, int> numbers;
    for (const Node* part : ArrayRef<Node*>(parts).slice(1)) {
        for (const Value* output : part->outputs())
            numbers.emplace(output, countOf(numbers));
    }
    return numbers;
}

/// With its length, so that no two lists of texts are spelled alike.
void appendText(std::string& signature, std::string_view text)
{
    signature.append(std::to_string(text.size())).append(1, ':').append(text);
}

void appendTensor(std::string& signature, const Tensor& tensor)
{
    const Tensor packed = tensor.contiguous();
    appendText(signature, formatType(tensor.dtype(), tensor.sizes()));
    appendText(signature, {reinterpret_cast<const char*>(packed.bytes().data()), packed.bytes().size()});
}

void appendOperator(std::string& signature, const Node& node)
{
    const Provenance& provenance = node.provenance();
    for (const std::string* text : {&node.op(), &provenance.sourceOp, &provenance.modulePath, &provenance.file})
        appendText(signature, *text);
    signature += fmt::format("@{} {}(", provenance.line, node.outputs().size());
    for (const auto& [name, attribute] : node.attributes()) {
        appendText(signature, name);
        signature += static_cast<char>('a' + attribute.index());
        if (const auto* tensor = std::get_if<Tensor>(&attribute))
            appendTensor(signature, *tensor);
        else
            appendText(signature, formatAttribute(attribute));
    }
}

} // namespace

bool isConstant(const Node& node)
{
    return node.outputs().size() == 1 && node.output()->literal();
}

std::vector<Node*> partsOf(Node& node)
{
    std::vector<Node*> parts;
    collectParts(node, parts);
    return parts;
}

std::vector<Operand> operandsOf(const std::vector<Node*>& parts)
{
    const auto inner = innerValuesOf(parts);
    std::vector<Operand> operands;
    for (int part = 0; part < countOf(parts); ++part) {
        for (int position = 0; position < countOf(parts[part]->inputs()); ++position) {
            if (const Value* input = parts[part]->input(position); input->node() && !inner.contains(input))
                operands.push_back({part, position});
        }
    }
    return operands;
}

std::string signatureOf(const std::vector<Node*>& parts)
{
    const auto inner = innerValuesOf(parts);
    std::string signature;
    for (const Node* part : parts) {
        appendOperator(signature, *part);
        for (const Value* input : part->inputs()) {
            if (const auto found = inner.find(input); found != inner.end())
                signature += fmt::format("%{}", found->second);
            else
                signature += input->node() ? "_" : input->name();
        }
        signature += ')';
    }
    return signature;
}

} // namespace backstep::rolling
