#pragma once

#include "core/formats/tensorflow/Definitions.h"

namespace backstep::tensorflow {

/// The nodes that the results and the `checks` need, in order. Frames become While nodes, and Switch and Merge
/// become If and Case, each with its bodies; what is left of that plumbing is Identity nodes.
Body structured(const Body& flat, const std::vector<int>& checks);

} // namespace backstep::tensorflow
