#include "core/ir/GraphStorage.h"

namespace backstep {
namespace {

std::string defaultNameOf(const Value& value)
{
    const Node& node = *value.node();
    if (value.isBlockInput() && roleOf(*node.block()) == BlockRole::Backward)
        return "gradient";
    if (value.isBlockInput())
        return ownerOp(*node.block()) == op::While ? "carried" : "input";
    return value.position() == 0 ? node.name() : node.name() + ".out" + std::to_string(value.position());
}

} // namespace

void Value::setName(std::string_view name)
{
    assert(m_node);
    std::string wanted = name.empty() ? defaultNameOf(*this) : std::string(name);
    if (wanted.find_first_not_of("0123456789") == std::string::npos)
        wanted = "v" + wanted;
    NameTable& names = m_graph->m_storage->valueNames;
    names.release(m_name);
    m_name = names.claim(wanted, {m_id});
}

void Value::setImportedName(std::string_view name)
{
    assert(m_node);
    if (name.empty()) {
        setName(name);
        return;
    }
    const std::string wanted(name);
    NameTable& names = m_graph->m_storage->valueNames;
    names.release(m_name);
    // A name that we made up gives way to the file's.
    const NameTable::Holder* holder = names.find(wanted);
    Value* displaced = holder && !holder->isImported ? m_graph->value(holder->id) : nullptr;
    if (displaced)
        names.release(wanted);
    m_name = names.claim(wanted, {m_id, true});
    if (displaced)
        displaced->m_name = names.claim(wanted, {displaced->m_id});
}

bool Value::isBlockInput() const
{
    return m_node && isHidden(*m_node);
}

bool Value::isMissing() const
{
    return this == m_graph->missing();
}

bool Value::isNone() const
{
    return this == m_graph->none();
}

const Tensor* Value::literal() const
{
    if (!m_node || m_node->op() != op::Constant)
        return nullptr;
    const auto found = m_node->attributes().find("value");
    return found == m_node->attributes().end() ? nullptr : std::get_if<Tensor>(&found->second);
}

void Value::replaceAllUsesWith(Value* other)
{
    m_graph->m_storage->requireOwn(other);
    for (const Use& use : std::exchange(m_uses, {})) {
        use.user->m_inputs[use.position] = other;
        other->m_uses.push_back(use);
    }
}

} // namespace backstep
