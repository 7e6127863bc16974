#pragma once

#include "core/diagnosis/Diagnosis.h"
#include "core/ir/RecordedRun.h"
#include "core/runtime/Executable.h"

/// Checks the replay of a recorded step against what its framework computed.
namespace backstep {

/// Null unless the graph is a recording and nothing about the run has been changed. If something has, it fails for a
/// replayed result that cannot tell whether it still holds.
const RecordedRun* recordedRunFor(const Graph& graph, const NamedTensors& inputs, const RunOptions& options,
                                  Device& device);

/// One sentence on how the result differs from the framework's and where they first part, or nothing if it does not.
std::optional<std::string> describeDeparture(const RecordedRun& recorded, const Executable::Gradients& result,
                                             const std::shared_ptr<Device>& device);

/// For a session that has run to its end. A NaN or an exception that the replay lacks becomes the first finding, and
/// any other difference a note.
void checkReplay(Session& session, Diagnosis& diagnosis);

} // namespace backstep
