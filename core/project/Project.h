#pragma once

#include "core/debug/session/Session.h"
#include "core/formats/arrays/Inputs.h"
#include "core/project/Arrangement.h"

namespace backstep {

struct TrainingState;

/// Where the debugger is to stop, and what it is to record.
struct Marks {
    /// A condition is held as its text alone, since a compiled one belongs to one graph.
    std::vector<Breakpoint> breakpoints;
    std::set<ValueId> watches;
};

/// All that a .backstep file holds. It is cheap to copy, and a copy may go to another thread.
struct Project {
    /// Never null. An edit makes a new graph with the same ids, or keeps this very one if it only moves things
    /// or changes settings.
    std::shared_ptr<const Graph> graph = std::make_shared<Graph>("untitled");
    /// What the user gave, by the names of inputs and parameters. Others are stored in the graph, or come from the
    /// seed.
    NamedTensors inputs;
    RunOptions options;
    /// As `--device` spells it, with the float type if one was chosen: see `RunTarget`.
    std::string device = "auto";
    Marks marks;
    Arrangement arrangement;
    /// Null unless it is a checkpoint of training.
    std::shared_ptr<const TrainingState> training;
    /// The inputs whose stored tensors are only examples. None is used once there is a file of inputs or of data.
    std::set<ValueId> exampleInputs;
};

/// Fails on a loss or a gradient that the graph cannot give, and on limits that no run fits in.
void requireValidOptions(const RunOptions& options, const Graph& graph);

Marks marksOf(const Session& session);
/// Sets the marks in a new session of the same graph. A breakpoint whose condition no longer makes sense is
/// set disabled; the result says so, a line for each.
std::vector<std::string> applyMarks(const Marks& marks, Session& session);

/// A tensor for every input: what `request` gives, else the project, else the graph, else random numbers.
/// The seed is the request's.
ResolvedInputs resolveInputs(const Project& project, InputRequest request);
/// The project's inputs with those of `request` laid over them, and none made up. For `edits::setInputs`.
ResolvedInputs givenInputs(const Project& project, InputRequest request);
/// For what `source`, a file of inputs or of data, has given: fails if an input is not among `given` or the project's
/// own inputs, and has no default. An example is no default.
void requireNoneLeftOut(const Project& project, const std::vector<std::string>& given, std::string_view source);

} // namespace backstep
