#pragma once

#include "core/formats/arrays/GivenValue.h"

/// From the columns of a table to a model's inputs. A table is named as "FILE", or as "FILE:a,b" for those of its
/// columns, in that order.
namespace backstep {

/// Whether FILE ends in .csv, .tsv or .txt.
bool isTableFile(std::string_view spelled);

/// The value of one input `x`: the columns `x0`, `x1`... as `readColumns` orders them, or the whole table, or the
/// column `x`, whichever first fits `type`.
GivenValue readTable(std::string_view spelled, std::string_view name, const Type& type);

struct TableInput {
    std::string name;
    Type type;
    /// What it has if the table gives it nothing; undefined for an input that needs a value.
    Tensor fallback;
    /// It already has a value that overrides the table, so its columns are not read.
    bool isSettled = false;
};

struct TableValues {
    NamedTensors tensors;
    std::vector<std::string> notices;
    /// Of the columns that went to no input: "data.csv: the model has no input for 'id'". Empty if there are none.
    std::string complaint;
};

/// An input `x` takes the column `x`, or the columns `x0`, `x1`..., in any letter case. The other columns go together
/// to the one input that is left, if there is just one. A row of the table is a position along the first axis.
TableValues readColumns(std::string_view spelled, const std::vector<TableInput>& inputs);

/// The names under which an input could take columns: those of the header, and "x" for `x_0` and `x_1`.
std::vector<std::string> arrayNamesOfTable(std::string_view spelled);

} // namespace backstep
