#pragma once

#include "core/tensor/Summary.h"
#include "core/tensor/Tensor.h"

#include <QString>

namespace backstep {

/// In few characters: "0", "2.31", "−0.004", "1.2e7", "3e−12", "NaN", "Inf". Whole numbers below a million are exact.
QString formatNumber(double number, int significantDigits = 3);
/// The only element of a host tensor, which may be complex: "2.31", "1−2j".
QString formatSingle(const Tensor& single);
/// The norm, or "NaN" or "Inf" if an element is.
QString formatNorm(const Summary& summary);
/// "1,000,000"
QString formatCount(std::int64_t count);
/// "1 trip", "20 trips"
QString formatCount(std::int64_t count, const QString& noun);
/// Rich text that shows `text` literally, line breaks included. Qt would guess at markup in a bare tooltip.
QString plainToolTip(const QString& text);

} // namespace backstep
