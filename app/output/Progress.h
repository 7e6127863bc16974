#pragma once

#include "core/debug/session/Session.h"
#include "core/runtime/PollScope.h"

#include <chrono>

namespace backstep {

/// While it lives, work that takes more than a moment shows what it is doing on one line of the terminal.
class Progress {
public:
    explicit Progress(std::string stage);
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;
    ~Progress();

    void setStage(std::string_view stage) { m_stage = stage; }
    /// Also shows where the session is. From now on Ctrl-C interrupts the work, and only a second one ends the process.
    void follow(Session& session);

private:
    using Clock = std::chrono::steady_clock;

    /// False once the user has asked to stop.
    bool goesOn(const Session* session);

    std::string m_stage;
    Clock::time_point m_start = Clock::now();
    Clock::time_point m_nextUpdate;
    PollScope m_scope;
};

} // namespace backstep
