#include "core/formats/tensorflow/Folder.h"

#include "core/base/Error.h"
#include "core/jit/Host.h"
#include "core/jit/Plan.h"
#include "core/ops/Operator.h"
#include "core/primitives/Checks.h"

namespace backstep::tensorflow {

Folder::Folder() : m_host(requestHost(1)) {}

bool Folder::is(const Value* value, std::int64_t number)
{
    const Tensor known = valueOf(value);
    return known.defined() && known.count() == 1 && !isComplex(known.dtype()) &&
           known.item() == static_cast<double>(number);
}

Tensor Folder::valueOf(const Value* value, int depth)
{
    constexpr int deepest = 100;
    if (!value->node() || depth > deepest)
        return {};
    if (const Tensor* literal = value->literal())
        return *literal;
    if (const auto known = m_known.find(value->id()); known != m_known.end())
        return known->second;
    return m_known[value->id()] = compute(*value, depth);
}

Tensor Folder::compute(const Value& value, int depth)
{
    constexpr std::int64_t largest = 256;
    const Node& node = *value.node();
    const Operator* definition = findOperator(node.op());
    if (!definition || !definition->compute || definition->isRandom)
        return {};
    prim::Trace trace(Plan::evaluator(*m_host));
    std::vector<prim::Expr> inputs;
    for (const Value* input : node.inputs()) {
        const Tensor known = valueOf(input, depth + 1);
        if (!input->isNone() && (!known.defined() || known.count() > largest))
            return {};
        inputs.push_back(input->isNone() ? prim::Expr() : prim::constant(trace, known));
    }
    try {
        const auto results =
            definition->compute(Call(*definition, node.attributes(), trace, inputs, countOf(node.outputs())));
        for (const int guard : guardsOf(trace))
            read(prim::Expr(trace, guard));
        const bool isSmall = value.position() < countOf(results) && results[value.position()].count() <= largest;
        return isSmall ? read(results[value.position()]) : Tensor();
    } catch (const Error&) {
        return {}; // A run reports it, if it gets there.
    }
}

} // namespace backstep::tensorflow
