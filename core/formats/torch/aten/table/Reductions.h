#pragma once

#include "core/formats/torch/aten/Table.h"

/// What reads a call's `dim` and `keepdim`. An overload may lack either.
namespace backstep::aten {

/// A list of ints, or None for all.
Symbol reducedAxes(const Arguments& a);
bool keepsAxes(const Arguments& a);
std::optional<int> rankAfterReducing(const Arguments& a);
/// `x` has the rank of the first argument.
Symbol reducedBy(const Arguments& a, std::string_view op, const Symbol& x, Attributes attributes = {});
/// The Tuple of two tensors that still have the reduced axis.
Symbol valuesAndIndices(const Arguments& a, const Symbol& values, const Symbol& indices);

} // namespace backstep::aten
