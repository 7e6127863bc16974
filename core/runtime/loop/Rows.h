#pragma once

#include "core/runtime/machine/Engine.h"

/// A stretch holds the values of all its trips as rows of one tensor. These convert between such rows and the
/// lists and slices that the model has.
namespace backstep {

/// As rows of one view: the element at `first`, and those that follow it at even steps in its buffer.
Tensor evenlySpacedRun(const TensorList& list, std::int64_t first);
/// The tensors, which have one shape, along a new first axis. A view where they lie evenly in one buffer.
Tensor stackRows(Engine& engine, const TensorList& rows);
/// The rows of `stacked`, as views.
std::vector<Tensor> unstackRows(const Tensor& stacked);

/// An Update on every trip, at starts that do not overlap.
class RowWriter {
public:
    RowWriter(const prim::Trace& trip, int write, Device& device);

    Tensor write(Tensor whole, Tensor starts, Tensor rows);
    /// Gives the rows of a gradient, and leaves zeros in their place.
    Tensor takeOut(Tensor& whole, Tensor starts);

private:
    JitFunction m_write;
    JitFunction m_takeOut;
};

} // namespace backstep
