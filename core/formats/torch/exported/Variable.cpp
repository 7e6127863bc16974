#include "core/formats/torch/exported/Variable.h"

namespace backstep::exported {

aten::Symbol* firstArgumentOf(aten::Invocation& invocation)
{
    if (!invocation.positional.empty())
        return &invocation.positional.front();
    return invocation.keywords.empty() ? nullptr : &invocation.keywords.front().second;
}

Variable::Variable(aten::Symbol symbol, std::shared_ptr<Variable> base, aten::Invocation view,
                   std::optional<int> element)
    : m_symbol(std::move(symbol)),
      m_base(std::move(base)),
      m_baseVersion(m_base->m_version),
      m_depth(m_base->m_depth + 1),
      m_view(std::move(view)),
      m_element(element)
{
    // Reading and writing recurse through them.
    constexpr int deepest = 2000;
    if (m_depth > deepest)
        fail("a chain of more than {} views of one tensor is not supported", deepest);
}

aten::Invocation Variable::viewOfBase(const aten::Builder& builder) const
{
    aten::Invocation view = m_view;
    *firstArgumentOf(view) = m_base->read(builder);
    return view;
}

void Variable::hold(const aten::Symbol& symbol)
{
    m_symbol.value = symbol.value;
    ++m_version;
    m_baseVersion = m_base ? m_base->m_version : 0;
}

const aten::Symbol& Variable::read(const aten::Builder& builder)
{
    if (!m_base)
        return m_symbol;
    m_base->read(builder);
    if (m_base->m_version != m_baseVersion) {
        const aten::Symbol viewed = aten::call(builder, viewOfBase(builder)).result;
        hold(m_element ? aten::call(builder, {"__getitem__", {viewed, aten::Symbol::ofInt(*m_element)}}).result
                       : viewed);
    }
    return m_symbol;
}

void Variable::write(const aten::Builder& builder, const aten::Symbol& symbol)
{
    if (m_base)
        m_base->write(builder, aten::writeThrough(builder, viewOfBase(builder), symbol,
                                                  aten::Symbol::ofInt(m_element.value_or(0))));
    hold(symbol);
}

} // namespace backstep::exported
