#include "core/ir/Retype.h"

#include "core/ir/Cloner.h"

#include <algorithm>

namespace backstep {
namespace {

/// These operators give float32 when their attribute is left out.
void spellOutFloat32Defaults(Node& node)
{
    if (node.op() == "constant_of_shape" && !node.attributes().contains("value"))
        node.setAttribute("value", Tensor::scalar(0.0F));
    if ((node.op() == "random_uniform" || node.op() == "random_normal") && !node.attributes().contains("dtype"))
        node.setAttribute("dtype", std::string(dtypeName(DType::Float32)));
}

void retypeAttributes(Node& node, DType dtype)
{
    if (dtype != DType::Float32)
        spellOutFloat32Defaults(node);
    node.removeAttribute("autocast");
    const Attributes attributes = node.attributes();
    for (const auto& [name, attribute] : attributes) {
        const auto* text = std::get_if<std::string>(&attribute);
        if (const auto* tensor = std::get_if<Tensor>(&attribute))
            node.setAttribute(name, retypedFloats(*tensor, dtype));
        else if (text && (name == "to" || name == "dtype") && isFloat(parseDType(*text).value_or(DType::Bool)))
            node.setAttribute(name, std::string(dtypeName(dtype)));
    }
}

} // namespace

Tensor retypedFloats(const Tensor& tensor, DType dtype)
{
    if (!isFloat(tensor.dtype()) || tensor.dtype() == dtype)
        return tensor;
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
        type.dtype = dtype;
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
