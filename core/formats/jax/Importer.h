#pragma once

#include "core/formats/recording/Imported.h"

namespace backstep::jax {

/// Turns the equations of a recorded JAX function into a graph.
recorded::ImportedRecording importRecording(recorded::Header header, const recorded::RecordingMembers& members);

} // namespace backstep::jax
