#pragma once

#include "core/runtime/machine/Engine.h"

/// Moves tensors between the trips of a stretch, where they are rows of one tensor, and where the model has them.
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
