#pragma once

#include "ui/canvas/edit/Editor.h"

namespace backstep::canvas {

/// The editing commands that menus and keys invoke, which act on the selection or at the pointer.
class EditCommands {
public:
    EditCommands(Stage& stage, Editor& editor) : m_stage(stage), m_editor(editor) {}

    /// Editing is off at first. When it is on, typing adds a node, and dragging the background selects.
    void setEditable(bool editable);
    /// Selects the nodes of the block under the pointer, as if the user had.
    void selectAll();
    /// Removes the selected nodes and ports, or the wire. With `heal`, readers are wired to what the nodes read.
    void removeSelection(bool heal = false);
    void renameSelection();
    /// Opens the list of operators at the pointer.
    void promptForNode();
    /// Acts as if `text` were typed at the pointer, or at a free spot in view if the pointer is elsewhere.
    void addNode(const QString& text);
    /// Forgets every position that was set by hand, and lays the graph out anew.
    void tidyUp();
    /// Where to paste: under the pointer, or under the open context menu, or else at a free spot in view.
    Destination insertionSpot() const;

private:
    Stage& m_stage;
    Editor& m_editor;
};

} // namespace backstep::canvas
