#pragma once

namespace backstep {
class GraphView;
}

namespace backstep::ui {

class Editor;

/// From now on the canvas shows the editor's project and its run, and what the user does there reaches both.
void linkCanvas(GraphView& canvas, Editor& editor);

} // namespace backstep::ui
