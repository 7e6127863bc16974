#pragma once

#include "ui/editing/Editor.h"

#include <QKeySequence>

class QAction;
class QMenu;
class QToolBar;
class QToolButton;

namespace backstep::ui {

/// The Run menu, and its buttons and choosers on the toolbar.
class RunControls : public QObject {
    Q_OBJECT

public:
    RunControls(Editor& editor, QMenu& menu, QToolBar& toolBar);

private:
    /// When an action can be used.
    enum class Need : std::uint8_t { Run, FormerRun, Future, Past, Node, Value, Work };

    QAction* add(const QString& name, const QString& text, const QKeySequence& keys, Need need,
                 const std::function<void()>& act);
    void addMotions();
    QToolButton* addButton(QAction* action, const QString& label = {}, const char* role = "");
    void addChoosers();
    void fillLossMenu(QMenu& menu);
    void fillDeviceMenu(QMenu& menu);
    void addLossScales(QMenu& menu);
    const Value* loss() const;
    const Node* targetNode() const;
    std::optional<ValueId> targetValue() const;
    bool isMet(Need need) const;
    void refresh();

    Editor& m_editor;
    Workspace& m_workspace;
    QMenu& m_menu;
    QToolBar& m_toolBar;
    std::vector<std::pair<QAction*, Need>> m_actions;
    QAction* m_continue = nullptr;
    QAction* m_pause = nullptr;
    /// Continue, or Pause while the engine is at work.
    QToolButton* m_playButton = nullptr;
    QToolButton* m_loss = nullptr;
    QToolButton* m_device = nullptr;
};

} // namespace backstep::ui
