#pragma once

#include "core/formats/recording/Header.h"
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

/// An input of the graph that stores what the tensor held. Unless it is one of the step's own, it is a parameter.
Value* addOutsideInput(Graph& graph, const Header& header, const OutsideTensor& tensor, bool isDifferentiated);

} // namespace backstep::recorded
