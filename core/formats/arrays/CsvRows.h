#pragma once

#include "core/formats/arrays/Csv.h"
#include "core/formats/arrays/Literal.h"

namespace backstep {

/// The text of a table, cut into rows and cells. Nothing is known yet of which rows are data.
struct CsvRows {
    char separator = ',';
    /// Those with something in a cell.
    std::vector<CsvTable::Row> filled;
    /// Those with nothing but separators, quotation marks and spaces. A blank line has no width.
    std::vector<CsvTable::Row> empty;
    /// Each with its whole line as one cell.
    std::vector<CsvTable::Row> comments;
};

/// Cells are separated by commas, semicolons, tabs, bars or spaces: by whichever makes the rows most like a table.
CsvRows splitRows(std::string_view text);

/// Accepts a decimal comma, and the minus sign of typesetters and of some locales.
std::optional<TypedNumber> parseCell(std::string cell);

} // namespace backstep
