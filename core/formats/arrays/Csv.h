#pragma once

#include "core/tensor/Tensor.h"

namespace backstep {

/// A table whose cells are still text, so that a column which nobody asks for may hold anything.
struct CsvTable {
    struct Row {
        /// The first, if quoted text runs over several.
        int line = 0;
        /// Without the empty ones at the end.
        std::vector<std::string> cells;
        /// With them.
        int width = 0;
        /// Its first cell is in quotation marks, and some number is not.
        bool startsWithText = false;
    };
    struct Column {
        /// Among the cells of a row.
        int position = 0;
        /// Empty without a header.
        std::string name;
        /// It only counts the rows, so it is read only if it is asked for by name.
        bool isIndex = false;

        /// "'age'", or without a name "column 3".
        std::string describe() const;
    };
    using Columns = std::vector<Column>;

    std::vector<Row> rows;
    /// Those that have a name, or a value in some row.
    Columns columns;
    /// What was read as something other than data.
    std::vector<std::string> notices;
    /// Whether the user has listed `columns`, whose order is then theirs.
    bool areColumnsChosen = false;

    /// Rows by `chosen` columns, of type bool, int64, uint64 or float64. Fails, naming the cell, on what is no number.
    Tensor numbers(const Columns& chosen) const;
};

/// Reads a table separated by commas, semicolons, tabs, bars or spaces. Titles, the header, an unnamed index, row
/// names, comments and empty rows are no rows of it. `expectedCount`, the number of elements if it is known, decides
/// whether a first row of 0, 1, 2... is a header.
CsvTable parseCsv(std::string_view text, std::optional<std::int64_t> expectedCount = {});

/// A cell to write. A spreadsheet would run a name such as "=cmd()", quoted or not, unless an apostrophe comes first.
std::string csvText(const std::string& text, bool isAlwaysQuoted = false);
std::string csvNumber(const std::optional<double>& number);

} // namespace backstep
