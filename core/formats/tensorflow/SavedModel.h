#pragma once

#include "core/formats/tensorflow/Bundle.h"
#include "core/formats/tensorflow/Definitions.h"

namespace backstep::tensorflow {

/// The graph of a saved_model.pb, with one of its signatures: the default one, if `signature` is empty. The result
/// points into `bytes`.
GraphDef readSavedModel(std::string_view bytes, const FileOpener& open, std::string_view signature);

} // namespace backstep::tensorflow
