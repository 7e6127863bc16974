#pragma once

#include "ui/engine/Workspace.h"
#include "ui/source/Listing.h"

#include <QWidget>

class QMenu;
class QToolButton;

namespace backstep::ui {

class CodeView;
class StackBar;

/// The model's own source files, or its graph text, linked to the nodes in both directions.
class SourcePanel : public QWidget {
    Q_OBJECT

public:
    explicit SourcePanel(Workspace& workspace);

    /// For the title bar.
    QToolButton* fileChooser() const { return m_chooser; }

protected:
    void showEvent(QShowEvent* event) override;

private:
    void fillFileMenu(QMenu& menu);
    void showDocument();
    void showFile(const std::string& file);
    /// Goes to the file and the line of a node, which may be null.
    void reveal(const Node* node);
    /// Goes to the frame that the stack bar has chosen.
    void revealFrame();
    void showMarks();
    const Node* selectedNode() const;
    const Node* currentNode() const;
    /// It is 0 for a breakpoint that is not in the file that is shown.
    int lineOf(const Breakpoint& breakpoint) const;
    void selectLine(int line);
    void toggleBreakpoint(int line);

    Workspace& m_workspace;
    CodeView* m_view;
    StackBar* m_stack;
    QToolButton* m_chooser;
    /// Empty for the graph's text.
    std::string m_file;
    /// Made only once the panel is on show, since a large graph's takes time.
    std::optional<Listing> m_listing;
    const Node* m_lastCurrent = nullptr;
};

} // namespace backstep::ui
