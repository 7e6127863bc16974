// `with torch.autocast(...)`. The class in the archive only holds its arguments, and PyTorch's compiler adds the casts.

#include "core/formats/torch/script/Evaluator.h"
#include "core/ops/MixedPrecision.h"

#include <utility>

namespace backstep::script {

bool Evaluator::isAutocast(const Symbol& manager) const
{
    const Cell* cell = m_heap.container(manager, Cell::Role::Object);
    return cell && cell->className.starts_with("__torch__.torch.") && cell->className.ends_with(".autocast") &&
           cell->className.find(".autocast_mode.") != std::string::npos;
}

void Evaluator::executeUnderAutocast(const Symbol& manager, const Statements& body)
{
    const Symbol isEnabled = attributeOf(manager, "_enabled");
    const Symbol code = attributeOf(manager, "fast_dtype");
    if (!isEnabled.isConstant() || !code.isConstant())
        fail("an autocast whose dtype or `enabled` is known only at run time is not supported");
    const DType dtype = aten::dtypeOfScalarType(code.integer);
    const auto half = isEnabled.integer != 0 && isHalf(dtype) ? std::optional(dtype) : std::nullopt;

    const NodeId first = m_graph.nodeIdLimit();
    const std::optional<DType> outer = std::exchange(m_autocast, half);
    try {
        execute(body);
    } catch (...) {
        // Evaluation goes on after a path that raises.
        m_autocast = outer;
        throw;
    }
    m_autocast = outer;
    applyAutocastSince(m_graph, first, half);
}

std::optional<Symbol> Evaluator::applyAutocastQuery(const std::string& name, const Symbols& arguments) const
{
    if (name == "is_autocast_enabled" || name == "is_autocast_cpu_enabled")
        return Symbol::ofBool(m_autocast.has_value());
    if (name != "get_autocast_dtype" || arguments.size() != 1)
        return std::nullopt;
    const DType byDefault = arguments[0].text == "cpu" ? DType::BFloat16 : DType::Float16;
    return Symbol::ofInt(aten::scalarTypeCode(m_autocast.value_or(byDefault)));
}

void Evaluator::forgetFloatTypes(Symbol& result) const
{
    if (!m_autocast)
        return;
    if (result.isTensor() && result.dtype && heldAs(*result.dtype) == DType::Float32)
        result.dtype.reset();
    for (Symbol& item : result.items)
        forgetFloatTypes(item);
}

} // namespace backstep::script
