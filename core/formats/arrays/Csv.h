#pragma once

#include "core/tensor/Tensor.h"

namespace backstep {

struct CsvTable {
    /// Rows by columns, of type bool, int64 or float64.
    Tensor numbers;
    /// What was read as something other than data.
    std::vector<std::string> notices;
};

/// Reads a table of numbers separated by commas, semicolons, tabs, bars or spaces. Titles, a header,
/// an unnamed index column, comments and empty rows are left out. `expectedCount`, the number of elements
/// if it is known, decides whether a first row of 0, 1, 2... is a header.
CsvTable parseCsv(std::string_view text, std::optional<std::int64_t> expectedCount = {});

} // namespace backstep
