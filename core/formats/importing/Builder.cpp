#include "core/formats/importing/Builder.h"

#include "core/ops/Operator.h"

#include <limits>

namespace backstep::importing {

Builder::Builder(Block* block, Names& names, std::string owner, Provenance provenance)
    : m_block(block), m_names(&names), m_owner(std::move(owner)), m_provenance(std::move(provenance))
{
}

Builder Builder::in(Block* block) const
{
    return {block, *m_names, m_owner, m_provenance};
}

Builder Builder::part(std::string_view role) const
{
    return {m_block, *m_names, m_owner + '/' + std::string(role), m_provenance};
}

Node* Builder::append(std::string_view op, ArrayRef<Value*> inputs, Attributes attributes, int outputCount) const
{
    Values given = inputs.vec();
    while (!given.empty() && given.back()->isNone())
        given.pop_back();
    Node* node = m_block->append(op, given, std::move(attributes), outputCount);
    node->setProvenance(m_provenance);
    if (op == op::List || op == op::ListInsert || op == op::ListErase || op == op::ListSplit)
        markAsList(node->output());
    return node;
}

Node* Builder::principal(std::string_view op, ArrayRef<Value*> inputs, Attributes attributes, int outputCount) const
{
    Node* node = append(op, inputs, std::move(attributes), outputCount);
    m_names->claim(node, m_owner, m_block->owner() ? Claim::Subgraph : Claim::MainGraph);
    return node;
}

Value* Builder::add(std::string_view role, std::string_view op, ArrayRef<Value*> inputs, Attributes attributes) const
{
    const Node* node = append(op, inputs, std::move(attributes), 1);
    m_names->claim(node, part(role).m_owner, Claim::Invented);
    return named(node->output(), role);
}

Values Builder::split(Value* whole, std::int64_t axis, const std::vector<std::string>& names) const
{
    const Attributes attributes{{"axis", axis}, {"num_outputs", std::int64_t{countOf(names)}}};
    const Node* node = append("split", {whole}, attributes, countOf(names));
    m_names->claim(node, part("split").m_owner, Claim::Invented);
    for (int index = 0; index < countOf(names); ++index)
        named(node->output(index), names[index]);
    return node->outputs();
}

Value* Builder::named(Value* value, std::string_view name) const
{
    m_names->claim(value, std::string(name), Claim::Invented);
    return value;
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
