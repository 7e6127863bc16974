#pragma once

#include <string_view>

/// What PyTorch's operators do with memory, beyond the views that the ATen table reports.
namespace backstep::script {

/// "add" for "aten::add".
std::string_view bareName(std::string_view qualified);

/// It moves the elements of a list about, and they stay the same objects.
bool rearrangesList(std::string_view name);
/// It gives a view, or its very argument, or a copy, depending on strides, dtypes or devices.
bool mayShareMemory(std::string_view name);
/// Of those, it gives a view whenever its argument is row-major.
bool viewsDenseTensor(std::string_view name);
/// Its result is new and row-major.
bool makesDenseTensor(std::string_view name);
/// It works in place on the shape or the history of a tensor, and not on the elements.
bool changesHeader(std::string_view name);
/// The elements of its arguments do not matter.
bool readsOnlyShape(std::string_view name);

} // namespace backstep::script
