#include "core/formats/torch/script/Aliasing.h"

#include <algorithm>
#include <initializer_list>

namespace backstep::script {
namespace {

bool isAmong(std::string_view name, std::initializer_list<std::string_view> names)
{
    return std::ranges::find(names, name) != names.end();
}

} // namespace

std::string_view bareName(std::string_view qualified)
{
    return qualified.substr(qualified.rfind(':') + 1);
}

bool rearrangesList(std::string_view name)
{
    return isAmong(name, {"__getitem__", "_set_item", "append", "insert", "extend", "pop", "Delete", "clear", "reverse",
                          "slice", "add", "add_", "mul", "mul_", "list", "copy", "TupleIndex", "TupleSlice"});
}

bool viewsDenseTensor(std::string_view name)
{
    return isAmong(name, {"reshape", "reshape_as", "flatten", "ravel"});
}

bool mayShareMemory(std::string_view name)
{
    // A detached tensor shares its memory but not its history, so it cannot be taken again from its parent.
    return viewsDenseTensor(name) || name.ends_with("dropout") || name.starts_with("atleast_") ||
           isAmong(name, {"contiguous",
                          "to",
                          "type_as",
                          "cpu",
                          "cuda",
                          "detach",
                          "data",
                          "as_tensor",
                          "positive",
                          "einsum",
                          "broadcast_tensors",
                          "meshgrid",
                          "sum_to_size",
                          "resolve_conj",
                          "resolve_neg",
                          "conj",
                          "real",
                          "pin_memory",
                          "to_dense",
                          "lift_fresh",
                          "cartesian_prod",
                          "_unsafe_view"});
}

bool makesDenseTensor(std::string_view name)
{
    return isAmong(name, {"zeros", "ones", "empty", "full", "eye", "arange", "linspace", "tensor", "new_zeros",
                          "new_ones", "new_empty", "new_full", "rand", "randn"});
}

bool changesHeader(std::string_view name)
{
    return isAmong(name, {"squeeze_", "unsqueeze_", "t_", "transpose_", "swapaxes_", "swapdims_", "resize_",
                          "resize_as_", "as_strided_", "set_", "detach_"});
}

bool readsOnlyShape(std::string_view name)
{
    return isAmong(name,
                   {"size", "dim", "len", "numel", "shape", "dtype", "device", "layout", "is_floating_point", "__is__",
                    "__isnot__", "zeros_like", "ones_like", "empty_like", "new_zeros", "new_ones", "new_empty"});
}

} // namespace backstep::script
