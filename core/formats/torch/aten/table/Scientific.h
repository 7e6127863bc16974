#pragma once

#include "core/formats/torch/aten/Table.h"

/// Families of operators that numerical and statistical programs call.
namespace backstep::aten {

void addArrangements(Table& table);
void addCalculus(Table& table);
void addCtc(Table& table);
void addDistributions(Table& table);
void addGroups(Table& table);
void addSpecialFunctions(Table& table);
void addStatistics(Table& table);
void addWindowFunctions(Table& table);

} // namespace backstep::aten
