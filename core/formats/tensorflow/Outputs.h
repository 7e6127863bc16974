#pragma once

#include "core/formats/tensorflow/Definitions.h"

namespace backstep::tensorflow {

/// A GraphDef does not mark its outputs, so they are told from what nothing reads.
std::vector<Ref> outputsOf(const Body& main);

} // namespace backstep::tensorflow
