#pragma once

#include "core/debug/report/Report.h"

/// Host tensors as the results of a command.
namespace backstep {

/// To `digits` significant digits, or "NaN", "Inf" or "-Inf".
std::string formatReal(double number, int digits);
/// Of a tensor of any dtype.
Summary summarizeAny(const Tensor& tensor);

/// A table with type, norm, range and non-finite counts under `heading`, then the small tensors in full.
StyledText reportTensors(const std::string& heading, const NamedTensors& tensors);
/// name, dtype, shape, norm, min, max, nan_count, inf_count; and for a small one its values, row-major.
Json tensorToJson(const NamedTensor& entry);
Json tensorsToJson(const NamedTensors& tensors);

/// Where to go from results with a NaN or an Inf. Empty if there is none.
StyledText hintAtDiagnosis(const NamedTensors& tensors);

} // namespace backstep
