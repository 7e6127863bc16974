#include "core/ir/Retype.h"

namespace backstep {
namespace {

Tensor widenedTensor(const Tensor& tensor)
{
    return tensor.dtype() == DType::Float32 ? tensor.converted(DType::Float64) : tensor;
}

/// These operators give float32 when their attribute is left out.
void spellOutFloat32Defaults(Node& node)
{
    if (node.op() == "constant_of_shape" && !node.attributes().contains("value"))
        node.setAttribute("value", Tensor::scalar(0.0F));
    if ((node.op() == "random_uniform" || node.op() == "random_normal") && !node.attributes().contains("dtype"))
        node.setAttribute("dtype", std::string(dtypeName(DType::Float32)));
}

void widenAttributes(Node& node)
{
    spellOutFloat32Defaults(node);
    const Attributes attributes = node.attributes();
    for (const auto& [name, attribute] : attributes) {
        const auto* text = std::get_if<std::string>(&attribute);
        if (const auto* tensor = std::get_if<Tensor>(&attribute))
            node.setAttribute(name, widenedTensor(*tensor));
        else if (text && (name == "to" || name == "dtype") && parseDType(*text) == DType::Float32)
            node.setAttribute(name, std::string(dtypeName(DType::Float64)));
    }
}

} // namespace

std::unique_ptr<Graph> widenedToFloat64(const Graph& graph)
{
    auto wide = graph.clone();
    wide->root()->remapTypes([](Type type) {
        if (type.dtype == DType::Float32)
            type.dtype = DType::Float64;
        return type;
    });
    for (Value* input : wide->root()->inputs()) {
        if (auto stored = input->stored()) {
            stored->tensor = widenedTensor(stored->tensor);
            input->setStored(stored);
        }
    }
    forEachNode(*wide->root(), widenAttributes);
    return wide;
}

NamedTensors widenedToFloat64(NamedTensors tensors)
{
    for (NamedTensor& entry : tensors)
        entry.tensor = widenedTensor(entry.tensor);
    return tensors;
}

} // namespace backstep
