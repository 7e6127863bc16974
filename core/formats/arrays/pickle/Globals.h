#pragma once

#include "core/formats/arrays/pickle/Pickle.h"

namespace backstep::torch {

/// Throws `UnknownGlobal` for a name that a pickle may not mention.
void requireKnownGlobal(const std::string& name);
/// What calling the global would give.
Pickled applyGlobal(const Pickled& global, const Pickled& arguments);

} // namespace backstep::torch
