#pragma once

#include "core/formats/tensorflow/Bundle.h"
#include "core/ir/Graph.h"

namespace backstep {

/// Whether the bytes begin as a GraphDef does.
bool isTensorFlow(std::string_view bytes);
/// Opens a frozen GraphDef.
std::unique_ptr<Graph> importTensorFlow(std::string_view bytes);

/// Whether the bytes begin as a saved_model.pb does.
bool isSavedModel(std::string_view bytes);
/// Opens one signature of it, or the default one if `signature` is empty. `open` gives the files beside it.
std::unique_ptr<Graph> importSavedModel(std::string_view bytes, const tensorflow::FileOpener& open,
                                        std::string_view signature = {});

} // namespace backstep
