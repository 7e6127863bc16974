#pragma once

#include "ui/plots/NormPlot.h"

namespace backstep::ui {

/// Writes the plots one below the other as .png, .pdf or .svg, or their samples as .csv.
/// Another extension, or a file that cannot be written, is an Error.
void savePlots(const std::vector<const NormPlot*>& plots, const QString& path);

} // namespace backstep::ui
