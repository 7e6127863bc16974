#pragma once

#include "core/diagnosis/remedies/formulas/Formula.h"

namespace backstep::formulas {

/// One of the remedies' own formulas, in which a function needs no module before its name.
Formula readFormula(std::string_view text);

struct Statement {
    /// The expressions of the line, as the operands of a call that matches no pattern.
    Formula expressions;
    bool assignsOrReturns = false;
};

/// Nothing unless the line is one whole assignment, `return` or expression, made of arithmetic, comparisons, calls and
/// subscripts. A call is known only as a method, or as a function of PyTorch's or JAX's usual modules.
std::optional<Statement> readStatement(std::string_view line);

/// Up to any comment.
std::vector<std::string_view> tokensOf(std::string_view line);

} // namespace backstep::formulas
