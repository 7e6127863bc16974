#pragma once

#include "core/formats/torch/aten/Table.h"

/// What the rows of `torch.linalg` share.
namespace backstep::aten {

/// The results of one node, of which these facts are known.
Symbols resultsOf(const Emitter& emit, std::string_view op, Operands inputs, Attributes attributes,
                  ArrayRef<Facts> facts);
/// Of a tensor that has the dtype of `matrices`, and `fewer` axes less.
Facts factsWithout(const Symbol& matrices, int fewer);
/// What PyTorch gives for a result that was not asked for.
Symbol emptyResult(const Emitter& emit, const Symbol& like);

void addDecompositions(Table& table);
void addSolvers(Table& table);

} // namespace backstep::aten
