#pragma once

#include "core/diagnosis/Finding.h"
#include "core/diagnosis/remedies/formulas/Rewrite.h"

namespace backstep::formulas {

enum class Framework : std::uint8_t { Unknown, PyTorch, Jax };

/// The one in which the node's line of source was written.
Framework frameworkOf(const Node& node);

/// False if the framework lacks one of the functions of the replacement.
bool canBeWritten(const Rewrite& rewrite, Framework framework);

/// The same change in the user's source. It rewrites the line itself if `coversLine`, which says that the edit changed
/// all that the line's text would, and if the line holds the pattern in exactly one way. Otherwise it gives the two
/// formulas in Python. Nothing if the model has no lines.
std::optional<Mend::Patch> patchFor(const Graph& graph, const Rewrite& rewrite, bool coversLine);

} // namespace backstep::formulas
