#pragma once

#include "core/formats/torch/aten/Aten.h"

/// What the evaluator's variables hold. Numbers, strings and tuples are themselves. What can be changed in place
/// lives in a cell of the heap, and a variable holds a reference: a Symbol whose `tag` is the cell.
namespace backstep::script {

using aten::Symbol;
using aten::Symbols;

/// The kinds of `Symbol::Kind::Other`.
enum class Special : std::uint8_t {
    /// Refers to a list, a dict or an object.
    Container,
    /// A function or a class, named in `text`.
    Definition,
    /// The compiler's filler for a path on which a variable is never read.
    Undefined,
    /// What a branch or a loop could not carry. `text` says why, should it be read.
    Lost,
    /// An optional that the run decides. `items` are whether it is present, and what it then is.
    Maybe,
};

Symbol special(Special kind, std::string text = {});
bool is(const Symbol& symbol, Special kind);
Symbol maybe(Symbol isPresent, Symbol payload);

/// The same constant, Value or cell.
bool identical(const Symbol& left, const Symbol& right);
/// "a tensor"
std::string describe(const Symbol& symbol);
/// Fails for one that has grown beyond what any program needs, as by doubling again and again.
void requireModestSize(const Symbol& symbol);

/// The import takes too long. It is no Error, so that nothing tries another way.
class Exhausted : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

} // namespace backstep::script
