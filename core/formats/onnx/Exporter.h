#pragma once

#include "core/ir/Graph.h"

#include <set>

namespace backstep {

struct OnnxExport {
    /// A serialised ModelProto.
    std::string bytes;
    /// Where the file means less than the graph, as for a `detach`.
    std::vector<std::string> warnings;
};

/// Inputs keep their declared types. `sampleInputs` supply what the file needs and the graph does not declare,
/// such as the dtype of an input. A half-built graph, or one with an unknown operator, is refused with the node named.
/// The stored tensors of `examples` are marked as such, so that they do not come back as true defaults.
OnnxExport exportOnnx(const Graph& graph, const NamedTensors& sampleInputs, const std::set<ValueId>& examples = {});

} // namespace backstep
