#pragma once

#include "ui/engine/Workspace.h"

#include <QTimer>

namespace backstep::ui {

/// Feeds the lines of a script to the console, each once the window has caught up with the one before.
class ScriptRunner : public QObject {
    Q_OBJECT

public:
    /// Begins when the workspace is next idle, so make it after asking for a model.
    ScriptRunner(Workspace& workspace, const QString& script);

signals:
    void printed(const QString& text);
    /// `line` counts from 1, and is 0 if the model did not open. Nothing further is run.
    void failed(int line, const QString& message);
    /// Its last line is done, and was not `quit`.
    void finished();

private:
    void proceed();
    void stop(const QString& message);

    Workspace& m_workspace;
    QStringList m_lines;
    int m_line = 0;
    bool m_isRunning = true;
    QTimer m_pause;
};

} // namespace backstep::ui
