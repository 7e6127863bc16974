#include "core/ops/Retype.h"

#include "core/ir/Cloner.h"
#include "core/ops/Operator.h"

#include <algorithm>

namespace backstep {
namespace {

bool statesFloatType(std::string_view name, const Attribute& attribute)
{
    if (const auto* tensor = std::get_if<Tensor>(&attribute))
        return isFloat(tensor->dtype());
    const auto* text = std::get_if<std::string>(&attribute);
    return text && (name == "to" || name == "dtype") && isFloat(parseDType(*text).value_or(DType::Bool));
}

void retypeAttributes(Node& node, DType dtype)
{
    node.removeAttribute("autocast");
    Attributes attributes = node.attributes();
    // A default is of float32, so the node must now state it.
    for (const AttributeSpec& spec : definitionOf(node).attributes) {
        if (dtype != DType::Float32 && spec.presence == AttributeSpec::Presence::Defaulted)
            attributes.emplace(spec.name, spec.value);
    }
    for (const auto& [name, attribute] : attributes) {
        const auto* tensor = std::get_if<Tensor>(&attribute);
        if (!statesFloatType(name, attribute))
            continue;
        if (tensor)
            node.setAttribute(name, retypedFloats(*tensor, dtype));
        else
            node.setAttribute(name, std::string(dtypeName(retypedFloat(
                                        parseDType(std::get<std::string>(attribute)).value_or(dtype), dtype))));
    }
}

} // namespace

DType retypedFloat(DType from, DType dtype)
{
    return isComplex(from) ? complexTypeOf(dtype) : dtype;
}

Tensor retypedFloats(const Tensor& tensor, DType dtype)
{
    dtype = retypedFloat(tensor.dtype(), dtype);
    if (!isFloat(tensor.dtype()) || tensor.dtype() == dtype)
        return tensor;
    if (heldAs(tensor.dtype()) == dtype)
        return tensor.relabeled(dtype);
    if (!isHalf(dtype))
        return tensor.converted(dtype);
    // A mask of finfo(x.dtype).min means the lowest number of whichever type it is.
    std::vector<double> elements = tensor.toDoubles();
    std::ranges::replace(elements, traitsOf(tensor.dtype()).largest, traitsOf(dtype).largest);
    std::ranges::replace(elements, -traitsOf(tensor.dtype()).largest, -traitsOf(dtype).largest);
    return Tensor::fromDoubles(dtype, tensor.sizes().vec(), elements);
}

void retypeFloats(Value& value, DType dtype)
{
    if (Type type = value.type(); type.dtype && isFloat(*type.dtype)) {
        type.dtype = retypedFloat(*type.dtype, dtype);
        value.setType(std::move(type));
    }
    if (auto stored = value.stored()) {
        stored->tensor = retypedFloats(stored->tensor, dtype);
        value.setStored(stored);
    }
}

void retypeFloats(Node& node, DType dtype)
{
    retypeAttributes(node, dtype);
    for (Value* value : valuesDefinedBy(node))
        retypeFloats(*value, dtype);
    for (const Block* block : node.blocks()) {
        for (Node* inner : block->nodes())
            retypeFloats(*inner, dtype);
    }
}

void retypeFloats(Graph& graph, DType dtype)
{
    for (Value* input : graph.root()->inputs())
        retypeFloats(*input, dtype);
    for (Node* node : graph.root()->nodes())
        retypeFloats(*node, dtype);
}

NamedTensors retypedFloats(NamedTensors tensors, DType dtype)
{
    for (NamedTensor& entry : tensors)
        entry.tensor = retypedFloats(entry.tensor, dtype);
    return tensors;
}

std::unique_ptr<Graph> widenedToFloat64(const Graph& graph)
{
    auto wide = graph.clone();
    retypeFloats(*wide, DType::Float64);
    return wide;
}

NamedTensors widenedToFloat64(NamedTensors tensors)
{
    return retypedFloats(std::move(tensors), DType::Float64);
}

} // namespace backstep
