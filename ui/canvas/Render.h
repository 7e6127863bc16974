#pragma once

#include "core/debug/session/Snapshot.h"
#include "core/runtime/program/Inference.h"

#include <QString>

namespace backstep {

struct RenderOptions {
    std::shared_ptr<const Inference> inference;
    std::shared_ptr<const Snapshot> snapshot;
    bool showShapeArithmetic = false;
    /// Opens every group, where the canvas would begin with some collapsed.
    bool expandAll = false;
};

/// Draws the whole graph, in the current theme, to a .svg, .png or .pdf file. It needs a QApplication, for which
/// the offscreen platform will do. Another extension, or a file that cannot be written, is an Error.
void renderGraph(const std::shared_ptr<const Graph>& graph, const QString& path, const RenderOptions& options = {});

} // namespace backstep
