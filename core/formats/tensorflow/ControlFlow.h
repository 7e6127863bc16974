#pragma once

#include "core/formats/tensorflow/Source.h"

namespace backstep::tensorflow {

/// How the lowering of a node gets at its functions, or at the bodies that were rebuilt for it.
struct Bodies {
    std::function<const Body&(std::string_view function)> find;
    /// Appends the nodes of a body to a block, with its arguments bound to the given values, and gives its results.
    std::function<Values(const Body&, Block*, const Values&)> lower;
};

using ControlLowering = Values (*)(const Source&, const Bodies&);

/// Null for an operator that is no loop, branch or call.
ControlLowering controlLoweringOf(std::string_view op);
/// For an operator that is the name of a function.
Values lowerCallOf(const Body& function, const Source& source, const Bodies& bodies);

} // namespace backstep::tensorflow
