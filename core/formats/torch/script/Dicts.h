#pragma once

#include "core/formats/torch/script/Context.h"

namespace backstep::script {

// Dicts and objects are both cells that hold pairs of a key and a value.
std::optional<Symbol> findEntry(Context& context, int cell, const Symbol& key);
/// Erases it if there is no `value`.
void setEntry(Context& context, int cell, const Symbol& key, const std::optional<Symbol>& value);

Symbol addDict(Heap& heap, Symbol entries = Symbol::ofList({}));
/// The operator `name`, whose first argument is a dict.
Symbol applyToDict(Context& context, const std::string& name, const Symbols& arguments);
/// Of an object, a named tuple or a member of an enumeration.
Symbol attributeOf(Context& context, const Symbol& object, const std::string& name);

} // namespace backstep::script
