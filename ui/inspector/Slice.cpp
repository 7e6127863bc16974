#include "ui/inspector/Slice.h"

#include <numeric>

namespace backstep::ui {

Slice Slice::initial(DimsRef sizes)
{
    Slice slice{.index = Dims(sizes.size(), 0)};
    if (sizes.size() > 2) {
        std::vector<int> axes(sizes.size());
        std::iota(axes.rbegin(), axes.rend(), 0);
        std::ranges::stable_partition(axes, [&](int axis) { return sizes[axis] != 1; });
        std::tie(slice.rowAxis, slice.columnAxis) = std::minmax(axes[0], axes[1]);
    }
    return slice;
}

Tensor Slice::of(const Tensor& tensor) const
{
    if (tensor.rank() < 2)
        return tensor.broadcastTo({1, tensor.count()});
    if (tensor.count() == 0)
        return Tensor::uninitialized(tensor.dtype(), {0, 0});
    Tensor view = tensor;
    for (int axis = tensor.rank() - 1; axis >= 0; --axis) {
        if (axis != rowAxis && axis != columnAxis)
            view = view.selected(axis, index[axis]);
    }
    return rowAxis < columnAxis ? view : view.permuted({1, 0});
}

Dims Slice::indexOf(std::int64_t row, std::int64_t column) const
{
    if (index.size() < 2)
        return Dims(index.size(), column);
    Dims whole = index;
    whole[rowAxis] = row;
    whole[columnAxis] = column;
    return whole;
}

} // namespace backstep::ui
