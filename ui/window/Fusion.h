#pragma once

class QAction;

namespace backstep {
class GraphView;
}

namespace backstep::ui {

class Workspace;

/// While `toggle` is on, the canvas shows which nodes of the forward pass run as one kernel.
void linkFusion(QAction& toggle, GraphView& canvas, Workspace& workspace);

} // namespace backstep::ui
