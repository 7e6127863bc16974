#pragma once

#include "core/tensor/Tensor.h"

namespace backstep::ui {

/// Which two axes of a tensor are on show, and where along the others.
struct Slice {
    int rowAxis = 0;
    int columnAxis = 1;
    /// One for each axis; those of the two on show are ignored.
    Dims index;

    /// Shows the last two axes that are longer than 1, as far as there are any.
    static Slice initial(DimsRef sizes);

    /// A view with two axes. A vector is one row, and a scalar one cell.
    Tensor of(const Tensor& tensor) const;
    /// The whole index of a cell of that view.
    Dims indexOf(std::int64_t row, std::int64_t column) const;
};

} // namespace backstep::ui
