#include "core/ops/Convention.h"

#include "core/ops/Operands.h"

namespace backstep {

Convention conventionOf(const Call& call)
{
    if (!call.hasAttribute(conventionAttribute))
        return Convention::Own;
    const std::string_view name =
        ops::choice(call, conventionAttribute, {pyTorchConvention, tensorFlowConvention, jaxConvention});
    if (name == jaxConvention)
        return Convention::Jax;
    return name == pyTorchConvention ? Convention::PyTorch : Convention::TensorFlow;
}

bool followsTensorFlow(const Call& call)
{
    return conventionOf(call) == Convention::TensorFlow;
}

bool followsJax(const Call& call)
{
    return conventionOf(call) == Convention::Jax;
}

bool hasConventions(const Operator& definition)
{
    return std::ranges::count(definition.attributes, conventionAttribute, &AttributeSpec::name) > 0;
}

ops::Family& withConventions(ops::Family& family)
{
    return family.optional(conventionAttribute, pyTorchConvention);
}

} // namespace backstep
