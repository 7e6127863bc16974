#pragma once

#include "ui/editing/Editor.h"

#include <QKeySequence>

class QAction;
class QMenu;

namespace backstep {
class GraphView;
}

namespace backstep::ui {

/// The Edit menu, and its part of the canvas's context menu.
class EditActions : public QObject {
    Q_OBJECT

public:
    EditActions(Editor& editor, GraphView& canvas, QMenu& menu);

    /// Copy, Delete and the like mean other things elsewhere, so their keys work only in the canvas and in these.
    void lendKeysTo(QWidget& panel) const;

signals:
    void extracted(const backstep::Project& project);

private:
    /// When an action can be used.
    enum class Need : std::uint8_t { Model, Undo, Redo, Anything, Nodes, Frame, Branches, Value };

    QAction* add(QMenu& menu, const QString& text, const QKeySequence& keys, Need need,
                 const std::function<void()>& act);
    void addClipboardActions();
    void addBlockActions();
    void addToContextMenu(QMenu* menu) const;

    std::vector<NodeId> selectedNodes() const { return m_workspace.selection().nodes(); }
    /// Null unless a `while`, `if` or `call` is selected, and nothing else.
    const Node* selectedFrame() const;
    /// The selected frame, or else the one around the selection. It is empty if that is the whole model.
    std::optional<NodeId> frameInQuestion() const;
    std::optional<ValueId> selectedValue() const;
    bool copy();
    void paste();
    void inlineFrame(bool takesElse);
    bool isMet(Need need) const;
    void refresh();

    Editor& m_editor;
    Workspace& m_workspace;
    GraphView& m_canvas;
    QMenu& m_menu;
    std::vector<std::pair<QAction*, Need>> m_actions;
    QList<QAction*> m_localActions;
    /// Null for a separator.
    QList<QAction*> m_contextActions;
    QAction* m_undo = nullptr;
    QAction* m_redo = nullptr;
    QAction* m_inline = nullptr;
    QAction* m_asText = nullptr;
    QMenu* m_floatType = nullptr;
};

} // namespace backstep::ui
