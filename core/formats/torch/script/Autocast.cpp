#include "core/formats/torch/script/Autocast.h"

#include "core/formats/torch/script/Dicts.h"
#include "core/ops/MixedPrecision.h"

namespace backstep::script {

bool isAutocast(const Heap& heap, const Symbol& manager)
{
    const Cell* cell = heap.container(manager, Cell::Role::Object);
    return cell && cell->className.starts_with("__torch__.torch.") && cell->className.ends_with(".autocast") &&
           cell->className.find(".autocast_mode.") != std::string::npos;
}

void runUnderAutocast(Context& context, const Symbol& manager, const std::function<void()>& body)
{
    const Symbol isEnabled = attributeOf(context, manager, "_enabled");
    const Symbol code = attributeOf(context, manager, "fast_dtype");
    if (!isEnabled.isConstant() || !code.isConstant())
        fail("an autocast whose dtype or `enabled` is known only at run time is not supported");
    const DType dtype = aten::dtypeOfScalarType(code.integer);
    const auto half = isEnabled.integer != 0 && isHalf(dtype) ? std::optional(dtype) : std::nullopt;

    const NodeId first = context.graph.nodeIdLimit();
    const Temporarily mode(context.autocast, half);
    body();
    applyAutocastSince(context.graph, first, half);
}

std::optional<Symbol> applyAutocastQuery(const Context& context, const std::string& name, const Symbols& arguments)
{
    if (name == "is_autocast_enabled" || name == "is_autocast_cpu_enabled")
        return Symbol::ofBool(context.autocast.has_value());
    if (name != "get_autocast_dtype" || arguments.size() != 1)
        return std::nullopt;
    const DType byDefault = arguments[0].text == "cpu" ? DType::BFloat16 : DType::Float16;
    return Symbol::ofInt(aten::scalarTypeCode(context.autocast.value_or(byDefault)));
}

void forgetFloatTypes(const Context& context, Symbol& result)
{
    if (!context.autocast)
        return;
    if (result.isTensor() && result.dtype && heldAs(*result.dtype) == DType::Float32)
        result.dtype.reset();
    for (Symbol& item : result.items)
        forgetFloatTypes(context, item);
}

} // namespace backstep::script
