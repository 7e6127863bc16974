#pragma once

class QAction;

namespace backstep {
class GraphView;
}

namespace backstep::ui {

class Editor;
class Workspace;

/// From now on the canvas shows the editor's project and its run, and what the user does there reaches both.
void linkCanvas(GraphView& canvas, Editor& editor);
/// While `toggle` is on, the canvas shows which nodes of the forward pass run as one kernel.
void linkFusion(QAction& toggle, GraphView& canvas, Workspace& workspace);

} // namespace backstep::ui
