#include "core/formats/torch/aten/Variable.h"

#include "core/formats/torch/aten/Emitter.h"
#include "core/formats/torch/aten/RunningStatistics.h"

#include <set>

namespace backstep::aten {

Symbol* firstArgumentOf(Invocation& invocation)
{
    if (!invocation.positional.empty())
        return &invocation.positional.front();
    return invocation.keywords.empty() ? nullptr : &invocation.keywords.front().second;
}

Variable::Variable(Symbol symbol, std::shared_ptr<Variable> base, Invocation view, std::optional<int> element)
    : m_symbol(std::move(symbol)),
      m_base(std::move(base)),
      m_baseVersion(m_base->m_version),
      m_depth(m_base->m_depth + 1),
      m_view(std::move(view)),
      m_element(element)
{
    // Reading and writing recurse through the chain of bases.
    constexpr int deepest = 2000;
    if (m_depth > deepest)
        fail("a chain of more than {} views of one tensor is not supported", deepest);
    if (const Node* node = element && m_symbol.value ? m_symbol.value->node() : nullptr; node && node->op() == "split")
        m_split = node;
}

bool Variable::sawOnlySiblingsSince(int version) const
{
    const PartWrites& writes = m_base->m_partWrites;
    return m_split && writes.split == m_split && writes.firstVersion <= version &&
           writes.lastVersion == m_base->m_version;
}

Invocation Variable::viewOfBase(const Builder& builder) const
{
    Invocation view = m_view;
    *firstArgumentOf(view) = m_base->read(builder);
    return view;
}

void Variable::hold(const Symbol& symbol)
{
    m_symbol.value = symbol.value;
    ++m_version;
    m_baseVersion = m_base ? m_base->m_version : 0;
}

const Symbol& Variable::read(const Builder& builder)
{
    if (!m_base)
        return m_symbol;
    m_base->read(builder);
    if (!hasSeenBase()) {
        const Symbol viewed = call(builder, viewOfBase(builder)).result;
        hold(m_element ? call(builder, {"__getitem__", {viewed, Symbol::ofInt(*m_element)}}).result : viewed);
    }
    return m_symbol;
}

void Variable::write(const Builder& builder, const Symbol& symbol)
{
    if (m_base) {
        const Symbol whole = writeThrough(builder, viewOfBase(builder), symbol, Symbol::ofInt(m_element.value_or(0)));
        const int before = m_base->m_version;
        const int firstVersion = sawOnlySiblingsSince(before) ? m_base->m_partWrites.firstVersion : before;
        m_base->write(builder, whole);
        m_base->m_partWrites = {m_split, firstVersion, m_base->m_version};
    }
    hold(symbol);
}

std::string withoutHeaderWrite(const std::string& name)
{
    static const std::set<std::string_view> ofHeaders{"aten::detach_", "aten::squeeze_", "aten::unsqueeze_", "aten::t_",
                                                      "aten::transpose_"};
    const std::string bare = name.substr(0, name.find('.'));
    return ofHeaders.contains(bare) ? bare.substr(0, bare.size() - 1) : name;
}

TrackedOutcome callAndWrite(const Builder& builder, Invocation invocation, const VariableAt& variableAt,
                            bool recordsGradients)
{
    // PyTorch takes `out` only where no gradient is recorded.
    if (auto& keywords = invocation.keywords;
        !keywords.empty() && keywords.back().first == "out" && keywords.back().second.isTensor()) {
        const Symbol out = keywords.back().second;
        keywords.pop_back();
        const Symbol result = call(builder, {"detach", {call(builder, invocation).result}}).result;
        const std::shared_ptr<Variable> target = variableAt(countOf(invocation.positional) + countOf(keywords));
        target->write(builder, Emitter(builder).castLike(result, out));
        return {{result}, target};
    }
    TrackedOutcome outcome{call(builder, invocation)};
    for (const auto& [position, content] : nextRunningStatistics(builder, invocation))
        variableAt(position)->write(builder, content);
    if (outcome.changed && outcome.changed->isTensor()) {
        const Invocation past{"detach", {*firstArgumentOf(invocation)}};
        outcome.target = variableAt(0);
        outcome.target->write(builder,
                              recordsGradients ? *outcome.changed : writeThrough(builder, past, *outcome.changed));
    }
    return outcome;
}

} // namespace backstep::aten
