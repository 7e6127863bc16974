#pragma once

#include "core/debug/report/SourceLines.h"

#include <QWidget>

class QMenu;
class QToolButton;

namespace backstep::ui {

/// Shows one frame of the source program's stack, and lets the user go to its caller or its callee.
class StackBar : public QWidget {
    Q_OBJECT

public:
    StackBar();

    /// Chooses the innermost frame whose file the model holds. The bar is hidden if there is none, or no node.
    void showStackOf(const Node* node);
    /// Valid until the next `showStackOf`.
    std::optional<SourceLine> chosenFrame() const;

signals:
    void frameChosen();

private:
    struct Frame {
        std::string file;
        int line = 0;
        QString label;
        bool hasSource = false;
    };

    /// The nearest frame with a source from `start` on, by steps of `step`; -1 if there is none.
    int nextWithSource(int start, int step) const;
    void choose(int index);
    void refresh();
    void fillMenu(QMenu& menu);

    QToolButton* m_chooser;
    QToolButton* m_up;
    QToolButton* m_down;
    /// Innermost first.
    std::vector<Frame> m_frames;
    int m_chosen = -1;
};

} // namespace backstep::ui
