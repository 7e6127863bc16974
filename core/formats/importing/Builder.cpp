#include "core/formats/importing/Builder.h"

#include "core/ops/Operator.h"

#include <limits>

namespace backstep::importing {

Node* appendNode(Block* block, const Provenance& provenance, std::string_view op, Values inputs, Attributes attributes,
                 int outputCount)
{
    while (!inputs.empty() && inputs.back()->isNone())
        inputs.pop_back();
    Node* node = block->append(op, inputs, std::move(attributes), outputCount);
    node->setProvenance(provenance);
    if (op == op::List || op == op::ListInsert || op == op::ListErase || op == op::ListSplit)
        markAsList(node->output());
    return node;
}

Builder::Builder(Block* block, Names& names, std::string owner, Provenance provenance)
    : m_block(block), m_names(&names), m_owner(std::move(owner)), m_provenance(std::move(provenance))
{
}

Builder::Builder(Block* block, std::string owner, Provenance provenance)
    : m_block(block), m_owner(std::move(owner)), m_provenance(std::move(provenance))
{
}

Builder Builder::in(Block* block) const
{
    Builder moved = *this;
    moved.m_block = block;
    return moved;
}

Builder Builder::part(std::string_view role) const
{
    Builder inner = *this;
    inner.m_owner += '/' + std::string(role);
    return inner;
}

Node* Builder::principal(std::string_view op, ArrayRef<Value*> inputs, Attributes attributes, int outputCount) const
{
    Node* node = appendNode(m_block, m_provenance, op, inputs.vec(), std::move(attributes), outputCount);
    if (m_names)
        m_names->claim(node, m_owner, m_block->owner() ? Claim::Subgraph : Claim::MainGraph);
    else
        node->setName(m_owner);
    return node;
}

Node* Builder::addNode(std::string_view role, std::string_view op, ArrayRef<Value*> inputs, Attributes attributes,
                       int outputCount) const
{
    Node* node = appendNode(m_block, m_provenance, op, inputs.vec(), std::move(attributes), outputCount);
    if (m_names)
        m_names->claim(node, part(role).m_owner, Claim::Invented);
    return node;
}

Value* Builder::add(std::string_view role, std::string_view op, ArrayRef<Value*> inputs, Attributes attributes) const
{
    return claimed(addNode(role, op, inputs, std::move(attributes), 1)->output(), role);
}

Value* Builder::addNamed(std::string_view role, std::string_view op, ArrayRef<Value*> inputs) const
{
    return named(addNode(role, op, inputs, {}, 1)->output(), role);
}

Values Builder::split(Value* whole, std::int64_t axis, const std::vector<std::string>& names) const
{
    const Attributes attributes{{"axis", axis}, {"num_outputs", std::int64_t{countOf(names)}}};
    const Node* node = addNode("split", "split", {whole}, attributes, countOf(names));
    for (int index = 0; index < countOf(names); ++index)
        named(node->output(index), names[index]);
    return node->outputs();
}

Value* Builder::claimed(Value* value, std::string_view name) const
{
    if (m_names)
        m_names->claim(value, std::string(name), Claim::Invented);
    return value;
}

Value* Builder::named(Value* value, std::string_view name) const
{
    if (!m_names)
        value->setName(name);
    return claimed(value, name);
}

Value* Builder::constant(std::string_view role, Tensor tensor) const
{
    return add(role, op::Constant, {}, {{"value", std::move(tensor)}});
}

Value* Builder::integer(std::string_view role, std::int64_t value) const
{
    return constant(role, Tensor::scalar(value));
}

Value* Builder::integers(std::string_view role, const Dims& values) const
{
    return constant(role, Tensor::fromInts(DType::Int64, {countOf(values)}, values));
}

Value* Builder::real(std::string_view role, double value, Value* like) const
{
    return add(role, "cast_like", {constant("literal", Tensor::scalar(static_cast<float>(value))), like});
}

Value* Builder::sizeOf(std::string_view role, Value* tensor, std::int64_t axis) const
{
    return add(role, "gather", {add("shape", "shape", {tensor}), integer("axis", axis)});
}

Value* Builder::select(std::string_view role, Value* tensor, std::int64_t axis, Value* index) const
{
    return add(role, "gather", {tensor, index}, {{"axis", axis}});
}

Value* Builder::flip(std::string_view role, Value* tensor, std::int64_t axis) const
{
    Value* back = integers("back", {-1});
    Value* end = integers("end", {std::numeric_limits<std::int64_t>::min()});
    return add(role, "slice", {tensor, back, end, integers("axes", {axis}), back});
}

bool isList(const Value* value)
{
    return value->type().kind == Type::Kind::List;
}

void markAsList(Value* value)
{
    value->setType(Type::listOf({}));
}

} // namespace backstep::importing
