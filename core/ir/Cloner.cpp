#include "core/ir/Cloner.h"

#include "core/ir/NameTable.h"

namespace backstep {

void nameAsSpelt(Value& value, const std::string& name)
{
    const Value* holder = value.node()->graph()->findValue(name);
    if (!holder || holder == &value)
        value.setImportedName(name);
    else
        value.setName(name);
}

std::vector<Value*> valuesDefinedBy(const Node& node)
{
    std::vector<Value*> values = node.outputs();
    for (const Block* block : node.blocks())
        values.insert(values.end(), block->inputs().begin(), block->inputs().end());
    return values;
}

Value* Cloner::copyOf(const Value* original) const
{
    if (original->isNone())
        return m_target.none();
    const auto found = m_copies.find(original);
    return found == m_copies.end() ? m_target.missing() : found->second;
}

void Cloner::adopt(const Value* original, Value* copy)
{
    nameAsSpelt(*copy, original->name());
    copy->setType(original->type());
    map(original, copy);
}

Node* Cloner::clone(const Node& original)
{
    std::vector<Value*> inputs;
    for (const Value* input : original.inputs())
        inputs.push_back(copyOf(input));
    Node* copy = m_target.create(original.op(), inputs, original.attributes(), countOf(original.outputs()));
    copy->setName(original.name());
    copy->setProvenance(original.provenance());
    for (Value* value : valuesDefinedBy(*copy))
        value->setName(provisionalName);
    adoptOutputs(original, *copy);
    for (int index = 0; index < countOf(original.blocks()); ++index)
        fill(*copy->blocks()[index], *original.blocks()[index]);
    return copy;
}

void Cloner::adoptOutputs(const Node& original, const Node& copy)
{
    for (int position = 0; position < countOf(original.outputs()); ++position)
        adopt(original.output(position), copy.output(position));
}

void Cloner::fill(Block& copy, const Block& original)
{
    adoptOutputs(*original.paramNode(), *copy.paramNode());
    for (const Node* node : original.nodes())
        copy.appendNode(clone(*node));
    for (int position = 0; position < countOf(original.outputs()); ++position)
        copy.replaceOutput(position, copyOf(original.outputs()[position]));
}

} // namespace backstep
