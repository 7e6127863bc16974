#pragma once

#include "core/jit/Plan.h"

namespace backstep {

using TensorFunction = std::function<std::vector<prim::Expr>(prim::Trace&, const std::vector<prim::Expr>&)>;

/// A function over tensors, compiled for each kind of arguments that it meets.
class JitFunction {
public:
    JitFunction(Device& device, TensorFunction function, Precision precision = Precision::Exact)
        : m_device(device), m_function(std::move(function)), m_precision(precision)
    {
    }

    /// It may write into an argument that nobody else holds.
    std::vector<Tensor> operator()(std::vector<Tensor> arguments);
    /// The plan of the last call, or null.
    const Plan* latestPlan() const { return m_plans.empty() ? nullptr : m_plans.front().get(); }

private:
    Device& m_device;
    TensorFunction m_function;
    Precision m_precision;
    std::vector<std::unique_ptr<Plan>> m_plans;
};

template <typename... Tensors>
std::vector<Tensor> argumentsOf(Tensors... tensors)
{
    // An initializer list would keep copies, and a plan writes only into what nobody else holds.
    std::vector<Tensor> arguments;
    (arguments.push_back(std::move(tensors)), ...);
    return arguments;
}

/// Keeps the most recently used of a few variants first, so that shapes that never repeat cost no memory.
template <typename Variant>
void rememberVariant(std::vector<Variant>& variants, Variant variant)
{
    constexpr std::size_t mostVariants = 12;
    if (variants.size() == mostVariants)
        variants.pop_back();
    variants.insert(variants.begin(), std::move(variant));
}

/// The first variant for which `attempt` succeeds, moved to the front; or null.
template <typename Variant, typename Attempt>
Variant* tryVariants(std::vector<Variant>& variants, Attempt attempt)
{
    const auto found = std::ranges::find_if(variants, attempt);
    if (found == variants.end())
        return nullptr;
    std::rotate(variants.begin(), found, found + 1);
    return &variants.front();
}

} // namespace backstep
