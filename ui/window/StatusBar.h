#pragma once

#include "ui/engine/Workspace.h"

#include <QStatusBar>

class QLabel;
class QProgressBar;
class QToolButton;

namespace backstep::ui {

/// What the engine is doing, the position, and the size of the history.
class StatusBar : public QStatusBar {
    Q_OBJECT

public:
    explicit StatusBar(Workspace& workspace);

private:
    void refresh();
    QString describeStop() const;
    QString describeNextStep() const;

    Workspace& m_workspace;
    QLabel* m_position;
    QProgressBar* m_progress;
    QToolButton* m_cancel;
    QLabel* m_history;
};

} // namespace backstep::ui
