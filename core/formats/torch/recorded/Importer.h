#pragma once

#include "core/formats/torch/recorded/Recording.h"
#include "core/ir/RecordedRun.h"

#include <set>

namespace backstep::recorded {

struct ImportedRecording {
    std::unique_ptr<Graph> graph;
    /// The step's own inputs, whose stored tensors are one batch and no defaults.
    std::set<ValueId> exampleInputs;
    /// The inputs and parameters that the framework differentiated for.
    std::vector<std::string> withRespectTo;
    RecordedRun run;
};

/// Sends notices of what the recorder missed, and of what is replayed and not computed.
ImportedRecording importRecording(const RecordingMembers& members);

} // namespace backstep::recorded
