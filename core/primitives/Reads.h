#pragma once

#include "core/primitives/Trace.h"

/// Which elements of its operands each element of a primitive's result reads, as tensor code over whole masks.
///
/// A *mask* has a bool for each element of a tensor. An undefined one marks nothing. A select reads its condition and
/// the side that it chooses, and a write does not read what it replaces.
namespace backstep::prim {

/// The elements of the operand at `position` that the `marked` elements of `result` read.
Expr elementsRead(Expr result, int position, Expr marked);
/// The elements of `result` that read any that is marked. There is a mask for each data operand. Masks of integers
/// work too, with 0 for unmarked, and each element then gets the greatest that it reads.
Expr readersOf(Expr result, ArrayRef<Expr> masks);

/// Whether each element of its result is a copy of one that it reads.
bool movesElements(const Instruction& instruction);

/// The union. If `more` marks only a slice or a few indices, it is written into `mask` at the cost of those.
Expr either(Expr mask, Expr more);
/// Whether the last thing done to `mask`, apart from views, was to write a part of it.
bool isWrittenInPart(Expr mask);
/// A scalar: whether anything is marked.
Expr any(Expr mask);

} // namespace backstep::prim
