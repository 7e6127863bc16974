#pragma once

#include "core/formats/recording/Imported.h"

namespace backstep {

/// Hands a recording to its framework's importer. Sends notices of what the recorder missed, and of an exception.
recorded::ImportedRecording importRecording(const recorded::RecordingMembers& members);

} // namespace backstep
