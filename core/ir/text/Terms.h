#pragma once

#include "core/ir/Attributes.h"
#include "core/ir/Type.h"
#include "core/ir/text/Lexer.h"

namespace backstep {

// Readers for the parts of graph text that refer to no value.

int readSmallInteger(TextLexer& lexer);
Type readType(TextLexer& lexer);
bool startsTensor(const TextToken& token);
/// "2", "[[1.5, 2]]" or "f64[2]{1, 2}". The first two take `dtype` if there is one, else bool, i64 or f32.
Tensor readTensor(TextLexer& lexer, std::optional<DType> dtype = {});
Attribute readAttribute(TextLexer& lexer);

} // namespace backstep
