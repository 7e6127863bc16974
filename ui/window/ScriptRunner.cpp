#include "ui/window/ScriptRunner.h"

namespace backstep::ui {

ScriptRunner::ScriptRunner(Workspace& workspace, const QString& script)
    : m_workspace(workspace), m_lines(script.split('\n'))
{
    // A short pause lets the layouts and repaints of the last line happen before the next one runs.
    m_pause.setSingleShot(true);
    m_pause.setInterval(5);
    connect(&m_pause, &QTimer::timeout, this, &ScriptRunner::proceed);
    connect(&workspace.engine(), &Engine::idleChanged, &m_pause, qOverload<>(&QTimer::start));
    connect(&workspace, &Workspace::failed, this, &ScriptRunner::stop);
    connect(&workspace.debugger(), &Debugger::commandFinished, this, [this](const Reply& reply) {
        const QString text = QString::fromStdString(reply.text.plain());
        if (reply.failed)
            stop(text.trimmed());
        else if (m_isRunning)
            emit printed(text);
        m_isRunning = m_isRunning && !reply.quit;
    });
}

void ScriptRunner::proceed()
{
    if (!m_isRunning || !m_workspace.engine().isIdle())
        return;
    if (!m_workspace.snapshot()) {
        stop(m_workspace.preparation().problem);
        return;
    }
    while (m_line < m_lines.size()) {
        const QString line = m_lines[m_line++].trimmed();
        if (!line.isEmpty() && !line.startsWith('#')) {
            m_workspace.debugger().execute(line);
            return;
        }
    }
    m_isRunning = false;
    emit finished();
}

void ScriptRunner::stop(const QString& message)
{
    if (std::exchange(m_isRunning, false))
        emit failed(m_line, message);
}

} // namespace backstep::ui
