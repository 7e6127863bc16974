#pragma once

#include "app/common/ModelOptions.h"

namespace backstep {

// Pictures made with no window. They need a QApplication.

/// The graph, with the shapes of the given inputs as far as there are any.
void renderModel(const ModelOptions& options, const std::string& file);
/// The gradients' norms per trip, a plot for each loop that has any.
void plotGradients(const ModelOptions& options, const std::string& file);

} // namespace backstep
