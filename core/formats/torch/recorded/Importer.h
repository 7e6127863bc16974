#pragma once

#include "core/formats/recording/Imported.h"

namespace backstep::recorded {

/// Turns the calls of a PyTorch step into a graph.
ImportedRecording importTorchRecording(Header header, const RecordingMembers& members);

} // namespace backstep::recorded
