#pragma once

#include "core/base/InputFiles.h"
#include "core/diagnosis/comparison/GradientCheck.h"
#include "core/project/Project.h"
#include "core/runtime/program/Inference.h"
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

/// What the user says about a run when opening a model. It is laid over what a project file holds.
struct Setup {
    InputRequest inputs;
    /// Empty for the project's own.
    std::string device;
    /// If set, changes the project's other settings. It is called on the engine's thread, and may fail.
    std::function<void(Project&)> adjust;
};

/// What came of reading the user's inputs.
struct InputRemarks {
    std::vector<std::string> notices;
    /// Why they were refused, if they were. There is then no run until others are given.
    std::string problem;
};

/// A project as it was found.
struct Opened {
    /// An absolute path, "example:NAME", or nothing for a new project.
    QString source;
    /// Whether `source` is a .backstep file, which Save may write over.
    bool isProjectFile = false;
    Project project;
    Setup setup;
    InputRemarks remarks;
    std::shared_ptr<const InputFiles> files;
};

struct Document {
    /// Null until a model is open.
    std::shared_ptr<const Graph> graph;
    DisplayNames names;
    /// Whether the graph is an edit of the one before it, and so has the same ids.
    bool isEdited = false;
};

/// What came of setting up a run.
struct Preparation {
    /// The name of the device that is open, which is never "auto".
    QString device;
    std::shared_ptr<const Inference> inference;
    QStringList notices;
    /// Why there is no run, if there is none.
    QString problem;
    /// Why the run before this one had to end, if it did: the device was lost, or was full.
    QString restartReason;
    bool lacksInputs = false;
    /// Whether `problem` is about inputs that the user gave.
    bool refusesInputs = false;
};

/// The latest run that got anywhere, once an edit has ended it.
struct FormerRun {
    std::shared_ptr<const Graph> graph;
    std::shared_ptr<const Snapshot> snapshot;
};

/// What it takes to run the model beside the session, without its what-ifs.
struct RunSpec {
    std::shared_ptr<const Graph> graph;
    NamedTensors inputs;
    std::shared_ptr<Device> device;
    std::shared_ptr<Device> host;
    RunOptions options;
};

struct GradientReport {
    std::vector<InputCheck> checks;
};

struct RunState {
    /// Null where there is no run.
    std::shared_ptr<const Snapshot> snapshot;
    /// The run is still moving, so the snapshot has no values, and its stop is the one before this move.
    bool isUnderWay = false;
    std::map<int, Breakpoint> breakpoints;
    std::set<ValueId> watches;
    std::vector<WhatIf> whatIfs;

    /// The state of a project that has no run.
    static RunState of(const Marks& marks)
    {
        RunState state{.watches = marks.watches};
        for (const Breakpoint& breakpoint : marks.breakpoints)
            state.breakpoints.emplace(countOf(state.breakpoints) + 1, breakpoint);
        return state;
    }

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
