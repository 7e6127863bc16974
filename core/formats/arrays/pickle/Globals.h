#pragma once

#include "core/formats/arrays/pickle/Pickle.h"

namespace backstep::torch {

/// As `_rebuild_tensor_v2`, once its dtype has been taken from the arguments and given to the storage.
inline constexpr std::string_view untypedRebuilder = "torch._utils._rebuild_tensor_v3";

/// Throws `UnknownGlobal` for a name that a pickle may not mention.
void requireKnownGlobal(const std::string& name);
/// What calling the global would give.
Pickled applyGlobal(const Pickled& global, const Pickled& arguments);

} // namespace backstep::torch
