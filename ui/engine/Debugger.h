#pragma once

#include "ui/engine/SessionWorker.h"

namespace backstep::ui {

class Workspace;

/// The commands that move the session or change its breakpoints, watches and what-ifs. Each returns at once, and the
/// workspace's state follows when the engine has done it.
class Debugger : public QObject {
    Q_OBJECT

public:
    Debugger(Workspace& workspace, SessionWorker& worker) : m_workspace(workspace), m_worker(worker) {}

    void move(Motion motion, Direction direction);
    void seek(const Position& position);
    /// Goes to the end of a trip. `ordinal` counts the trips of all the loop's executions, as a plot does.
    void seekTrip(NodeId loop, std::int64_t ordinal, Pass pass);
    void runTo(NodeId node);
    /// Goes to the finding's position, and selects what it blames.
    void goTo(const Finding& finding);
    void restart();
    /// Goes to where the former run was, or as near as the edited graph allows.
    void rerun();

    /// Changes the breakpoints, watches or what-ifs. It takes effect in the middle of a Continue too.
    void edit(std::function<void(Session&)> change);
    void toggleBreakpoint(NodeId node);
    void toggleWatch(ValueId value);

    /// Runs a line of the debugger's language.
    void execute(const QString& line);

signals:
    void commandStarted(const QString& line);
    void commandFinished(const backstep::Reply& reply);
    void screenshotRequested(const QString& path);
    void quitRequested();

private:
    using Kind = Engine::Kind;

    void submitSeek(std::function<Position(Session&)> target);

    Workspace& m_workspace;
    SessionWorker& m_worker;
};

} // namespace backstep::ui
