#pragma once

#include "core/ir/Graph.h"

namespace backstep {

/// Whether the bytes are those of a GraphDef, or of another of TensorFlow's or Keras's files.
bool isTensorFlow(std::string_view bytes);
/// Opens a frozen GraphDef. The other files are refused with the lines that write one.
std::unique_ptr<Graph> importTensorFlow(std::string_view bytes);
/// For a file or a folder that is `what`, as in "a SavedModel".
[[noreturn]] void refuseUnfrozen(std::string_view what);

} // namespace backstep
