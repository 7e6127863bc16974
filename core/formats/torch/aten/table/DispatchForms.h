#pragma once

#include "core/formats/torch/aten/Table.h"

/// Families of operators that a program does not call itself, and that only a recording holds.
namespace backstep::aten {

// What PyTorch's gradient formulas call. They are recorded where `torch.autograd.grad` is part of the loss, so they
// become forward nodes, and are differentiated in turn.
void addElementwiseBackward(Table& table);
void addLayerBackward(Table& table);
void addMovementBackward(Table& table);

/// The kernels of cuDNN, oneDNN and CUDA behind recurrent layers and cells.
void addFusedRecurrent(Table& table);

} // namespace backstep::aten
