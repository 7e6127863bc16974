#pragma once

#include "core/debug/Session.h"
#include "core/formats/arrays/Inputs.h"
#include "core/runtime/Inference.h"
#include "ui/canvas/DisplayNames.h"

#include <QStringList>

namespace backstep::ui {

// The plain values that pass between the window and the engine's thread.

struct DeviceChoice {
    /// As `--device` spells it.
    QString name;
    QString description;
};

/// Handed in by the program, and called on the engine's thread.
struct DeviceFactory {
    std::function<std::vector<DeviceChoice>()> list;
    std::function<std::shared_ptr<Device>(const std::string& name)> open;
};

struct Document {
    /// An absolute path, or "example:NAME".
    QString source;
    std::shared_ptr<const Graph> graph;
    DisplayNames names;
};

/// What the user chooses about a run.
struct Setup {
    InputRequest inputs;
    RunOptions run;
    std::string device = "auto";
    /// If set, gives `run.withRespectTo` once the graph is known.
    std::function<decltype(RunOptions::withRespectTo)(const Graph&)> chooseGradients;
};

/// What came of a Setup.
struct Preparation {
    Setup setup;
    /// The one that is open, never "auto".
    QString device;
    std::shared_ptr<const Inference> inference;
    QStringList notices;
    /// Why there is no run, if there is none.
    QString problem;
    bool lacksInputs = false;
};

struct RunState {
    /// Null where there is no run.
    std::shared_ptr<const Snapshot> snapshot;
    /// Taken on the way, so without values, and with the stop before this move.
    bool isUnderWay = false;
    std::map<int, Breakpoint> breakpoints;
    std::set<ValueId> watches;
    std::vector<WhatIf> whatIfs;

    /// The nodes that have a breakpoint that is switched on.
    std::set<NodeId> breakpointNodes() const
    {
        std::set<NodeId> nodes;
        for (const auto& [number, breakpoint] : breakpoints) {
            if (breakpoint.node && breakpoint.enabled)
                nodes.insert(*breakpoint.node);
        }
        return nodes;
    }
};

} // namespace backstep::ui
