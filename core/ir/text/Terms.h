#pragma once

#include "core/ir/Attributes.h"
#include "core/ir/Type.h"
#include "core/ir/text/Lexer.h"

#include <functional>

namespace backstep {

// Readers for the parts of graph text that refer to no value.

/// Gives the tensor that a `{...}` stands for, or an undefined one.
using ElisionFiller = std::function<Tensor(DType, DimsRef)>;

int readSmallInteger(TextLexer& lexer);
Type readType(TextLexer& lexer);
bool startsTensor(const TextToken& token);
/// "2", "[[1.5, 2]]" or "f64[2]{1, 2}". The first two take `dtype` if there is one, else bool, i64 or f32.
Tensor readTensor(TextLexer& lexer, std::optional<DType> dtype = {}, const ElisionFiller& fill = {});
Attribute readAttribute(TextLexer& lexer, const ElisionFiller& fill = {});

} // namespace backstep
