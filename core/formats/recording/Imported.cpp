#include "core/formats/recording/Imported.h"

namespace backstep::recorded {

Value* addOutsideInput(Graph& graph, const Header& header, const OutsideTensor& tensor, bool isDifferentiated)
{
    const Tensor contents = header.tensorOf({tensor.value, tensor.data});
    const bool isHeld = tensor.kind != OutsideTensor::Kind::Input;
    Value* input = graph.root()->addInput();
    input->setImportedName(tensor.name.empty() ? "input" : tensor.name);
    input->setType(Type::tensor(contents.dtype(), contents.sizes()));
    input->setStored(Stored{contents, isHeld, isHeld && !isDifferentiated});
    return input;
}

} // namespace backstep::recorded
