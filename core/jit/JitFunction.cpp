#include "core/jit/JitFunction.h"

namespace backstep {

std::vector<Tensor> JitFunction::operator()(std::vector<Tensor> arguments)
{
    std::vector<Tensor> results;
    if (tryVariants(m_plans, [&](const std::unique_ptr<Plan>& plan) { return plan->run(arguments, results); }))
        return results;
    {
        prim::Trace trace(Plan::evaluator(m_device));
        std::vector<prim::Expr> inputs;
        inputs.reserve(arguments.size());
        for (const Tensor& argument : arguments)
            inputs.push_back(trace.addArgument(argument));
        std::vector<int> ids;
        for (const prim::Expr result : m_function(trace, inputs))
            ids.push_back(result.id());
        rememberVariant(m_plans, std::make_unique<Plan>(trace, ids, m_device, m_precision));
    }
    m_plans.front()->run(arguments, results);
    return results;
}

} // namespace backstep
