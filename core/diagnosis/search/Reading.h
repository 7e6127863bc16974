#pragma once

#include "core/diagnosis/Finding.h"
#include "core/diagnosis/search/Passages.h"

/// What the elements of a value read, whether or not they are finite.
namespace backstep {

/// The rows of the model's inputs that the marked elements of some values are computed from. `reader` is a gap from
/// which those are seen.
std::vector<InputRows> rowsBehind(Passages& passages, const std::map<Slot, Tensor>& masks, const Position& reader);
/// The rows that a host mask of an input touches, along its first two axes, where they are not all of them.
std::vector<InputRows> rowsOf(const Value& input, const Tensor& mask);

/// The row-major positions that a host mask marks.
Dims markedElements(const Tensor& mask);

} // namespace backstep
