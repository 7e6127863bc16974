#pragma once

#include "core/formats/arrays/CsvRows.h"

namespace backstep {

/// Tells the data from titles, the header and an index. Fails, naming the line, where that would be a guess.
CsvTable layOutTable(CsvRows rows, std::optional<std::int64_t> expectedCount);

} // namespace backstep
