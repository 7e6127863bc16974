#pragma once

#include "core/debug/session/Debuggee.h"
#include "core/debug/session/Session.h"

#include <chrono>

namespace backstep {

class Session::Internals {
public:
    Internals(std::shared_ptr<const Graph> model, NamedTensors inputs, std::shared_ptr<Device> chosenDevice,
              RunOptions runOptions);

    /// A new run, with the what-ifs as they are now.
    void restart();
    /// Lets the progress handler run, if it is due. Throws Interrupted if it says so.
    void poll();
    /// Runs a motion and notes why it ended. The motion gives the stop of a breakpoint, if it met one.
    Stop perform(const std::function<std::optional<Stop>()>& motion);
    /// Runs `work`, and adds the notices that its nodes send to `cautions`.
    void noteCautions(const std::function<void()>& work);

    std::shared_ptr<const Graph> graph;
    std::shared_ptr<Device> device;
    RunOptions options;
    std::vector<std::string> madeUpInputs;
    /// For the inputs that are a batch of a data set: the rows that they were cut from.
    std::map<std::string, Dims> dataRows;
    Setup setup;
    std::vector<WhatIf> whatIfs;
    std::unique_ptr<Engine> engine;
    std::unique_ptr<Debuggee> debuggee;

    Stop lastStop;
    /// What this run has said of itself, such as that a recorded decision no longer holds.
    std::vector<std::string> cautions;
    std::set<NodeId> skipped;
    std::map<int, Breakpoint> breakpoints;
    int breakpointsMade = 0;
    std::function<bool()> progressHandler;

private:
    /// The literals that `engine` was built to let a what-if change.
    std::set<ValueId> m_variables;
    std::chrono::steady_clock::time_point m_nextPoll;
};

/// For an analysis that moves the session: does `work`, and goes back however it ends.
void excursion(Session& session, const std::function<void(Debuggee&)>& work);

} // namespace backstep
