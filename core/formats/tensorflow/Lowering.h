#pragma once

#include "core/formats/tensorflow/Definitions.h"

namespace backstep::tensorflow {

std::unique_ptr<Graph> lowerGraphDef(const GraphDef& definition);

} // namespace backstep::tensorflow
