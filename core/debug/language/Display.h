#pragma once

#include "core/debug/report/Report.h"
#include "core/tensor/TensorList.h"

/// Data as the debugger's commands show it.
namespace backstep {

struct GridStyle {
    std::string (*format)(const Tensor& scalar) = nullptr;
    /// By default as many elements as fit.
    std::optional<std::size_t> perLine;
};

/// The elements in nested brackets, with the columns aligned and the middle of a large tensor left out.
StyledText gridOfElements(const Tensor& tensor, GridStyle style);
/// dtype, shape, norm, min, max, nan_count and inf_count.
Json summaryToJson(const Tensor& tensor, const Summary& summary);

/// One line: "h = f32[2,8]  norm 1.5  min -0.9  max 0.8  2 NaN", or the elements if there are few.
StyledText briefText(std::string_view label, const Datum& datum);
/// That, and the elements, with the middle of a large tensor left out.
StyledText fullText(std::string_view label, const Datum& datum);

/// The summary of a tensor; length for a list; null for nothing.
Json briefJson(const Datum& datum);
/// That, and every element, under "values".
Json fullJson(const Datum& datum);

} // namespace backstep
