#pragma once

#include "core/formats/tensorflow/Bundle.h"
#include "core/formats/tensorflow/Definitions.h"

namespace backstep::tensorflow {

/// Loads the variables among the nodes that are run, by the ids of those nodes, and names each after its key path.
/// TensorFlow 2 says which are trainable in its SavedObjectGraph, and TensorFlow 1 in its `collections`.
std::map<int, Stored> loadVariables(GraphDef& graph, const std::vector<bool>& isRun, std::string_view objectGraph,
                                    const std::map<std::string_view, std::string_view>& collections,
                                    const FileOpener& open);

} // namespace backstep::tensorflow
