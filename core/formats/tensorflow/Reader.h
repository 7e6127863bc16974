#pragma once

#include "core/formats/tensorflow/Definitions.h"

namespace backstep::tensorflow {

/// The result points into `bytes`.
GraphDef readGraphDef(std::string_view bytes);

} // namespace backstep::tensorflow
