#include "core/formats/torch/script/RankFacts.h"

#include "core/formats/torch/script/Aliasing.h"

namespace backstep::script {

void RankFacts::noteCall(const aten::Invocation& resolved, const Symbol& result)
{
    if (!result.value || resolved.positional.empty())
        return;
    const std::string_view name = bareName(resolved.name);
    const Symbols& arguments = resolved.positional;
    const ValueId id = result.value->id();
    const ValueId first = arguments[0].value ? arguments[0].value->id() : -1;
    if (name == "size" && result.kind == Symbol::Kind::NumberList) {
        m_shapes[id] = first;
    } else if (name == "dim" && arguments[0].isTensor()) {
        m_ranks[id] = first;
    } else if (name == "len" && m_shapes.contains(first)) {
        m_ranks[id] = m_shapes.at(first);
    } else if (name == "__not__" && arguments[0].kind == Symbol::Kind::Bool) {
        m_negations[id] = first;
    } else if ((name == "eq" || name == "ne") && arguments.size() == 2 && m_ranks.contains(first)) {
        constexpr int largestRank = 64;
        const Symbol& rank = arguments[1];
        if (rank.kind == Symbol::Kind::Int && !rank.value && rank.integer >= 0 && rank.integer <= largestRank)
            m_rankTests[id] = {m_ranks.at(first), static_cast<int>(rank.integer), name == "eq"};
    }
}

void RankFacts::noteUnpacking(Layer& path, ValueId sequence, int count) const
{
    if (m_shapes.contains(sequence))
        path.ranks[m_shapes.at(sequence)] = count;
}

void RankFacts::assume(Layer& path, ValueId condition, bool truth) const
{
    for (bool goesOn = true; goesOn; truth = !truth) {
        path.truths[condition] = truth;
        if (const auto test = m_rankTests.find(condition);
            test != m_rankTests.end() && test->second.holdsIfTrue == truth)
            path.ranks[test->second.tensor] = test->second.rank;
        goesOn = m_negations.contains(condition) && m_negations.at(condition) < condition;
        condition = goesOn ? m_negations.at(condition) : condition;
    }
}

} // namespace backstep::script
